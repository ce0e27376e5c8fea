/* The process's environment, in UTF-8. The texts last until the program ends. */
#ifndef SN_SYS_ENVIRONMENT_H
#define SN_SYS_ENVIRONMENT_H

/* NULL if the variable is not set. */
const char *sn_environment_get(const char *name);
/* Sets a variable that a library reads as it loads, unless the user has set it. */
void sn_environment_preset(const char *name, const char *value);
/* The user's home folder, or NULL. */
const char *sn_environment_home(void);

#endif
