/* Users' text in Markdown, XML and HTML. Control characters and stray bytes come out as \xNN. */
#ifndef SN_REPORT_ESCAPE_H
#define SN_REPORT_ESCAPE_H

#include <stdio.h>

void sn_write_markdown(FILE *stream, const char *text); /* also safe in a table cell */
void sn_write_markup(FILE *stream, const char *text);   /* also safe in a quoted attribute */

#endif
