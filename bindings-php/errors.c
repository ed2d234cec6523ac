/* The library's errors as PHP's. */

#include "php_anyring.h"

#include <zend_exceptions.h>

bool succeeded_as(anyring_status status, anyring_error *error) {
    if (!error) {
        return true;
    }
    /* Advice names a method as `with_down`, which here is `withDown`. */
    char *message = estrdup(anyring_error_message(error));
    for (char *at = message; (at = strstr(at, "`with_")) && at[6]; at++) {
        memmove(at + 5, at + 6, strlen(at + 5));
        at[5] = zend_toupper_ascii(at[5]);
    }
    anyring_error_free(error);
    zend_throw_exception(status == ANYRING_ERROR_TYPE ? zend_ce_type_error : zend_ce_value_error,
                         message, 0);
    efree(message);
    return false;
}

bool succeeded(anyring_error *error) {
    return succeeded_as(ANYRING_ERROR_INVALID, error);
}
