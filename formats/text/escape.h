/* Writing users' text (file names, labels, tensor names) so that it stays text. Such text can hold
 * any byte but NUL. Check the stream with ferror when the document is done. */
#ifndef SN_TEXT_ESCAPE_H
#define SN_TEXT_ESCAPE_H

#include <stdio.h>

#include "sennet.h"

/* For terminals and logs: control characters and stray bytes become \n, \t or \xNN. Returns the
 * number of characters written. A NULL stream only counts. */
int sn_text_write_plain(FILE *stream, const char *text);

/* A quoted JSON string. A byte NN that is not UTF-8 becomes \udcNN, which is how Python spells it
 * in a file name, so `open(record["input"])` finds the file. */
void sn_text_write_json(FILE *stream, const char *text);

/* A CSV field, quoted if need be. One that a spreadsheet would take for a formula gets a leading
 * apostrophe. */
void sn_text_write_csv(FILE *stream, const char *text);

#endif
