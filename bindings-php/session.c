/* session.save_handler = anyring. The library decides keys, servers, copies and locks. */

#include "php_anyring.h"

#include <ext/json/php_json.h>
#include <ext/session/php_session.h>

#define MOST_SETTINGS 32

/* What lasts from open to close. */
typedef struct {
    shared_client *shared;
    /* Strict mode could not find out whether the id is known. */
    bool is_in_doubt;
} open_session;

static void append_text(smart_str *out, const char *text) {
    smart_str_appendl(out, text, strlen(text) + 1);
}

static size_t gather_settings(const char *handler, anyring_setting list[MOST_SETTINGS]) {
    size_t count = 0;
    list[count++].name = "session.gc_maxlifetime";
    list[count++].name = "max_execution_time";
    for (const zend_ini_entry_def *entry = settings_of(handler); entry && entry->name; entry++) {
        list[count++].name = entry->name;
    }
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        list[kept] = (anyring_setting){list[at].name, setting(list[at].name)};
        kept += list[kept].value != NULL;
    }
    return kept;
}

static void warn(anyring_error *error) {
    /* An error handler may end the request, so the error is freed first. */
    char *message = estrdup(anyring_error_message(error));
    anyring_error_free(error);
    php_error_docref(NULL, E_WARNING, "%s", message);
    efree(message);
}

static shared_client *open_client(const char *handler, const char *path, const char *previous) {
    anyring_setting list[MOST_SETTINGS];
    size_t count = gather_settings(handler, list);
    smart_str settings = {0};
    append_text(&settings, handler);
    append_text(&settings, path);
    append_text(&settings, previous);
    for (size_t at = 0; at < count; at++) {
        append_text(&settings, list[at].name);
        append_text(&settings, list[at].value);
    }
    anyring_error *error = NULL;
    shared_client *shared = client_find(settings.s);
    if (!shared) {
        anyring_client_options options = {.no_thread = true, .wait = wait_within_time_limit};
        const char *milliseconds = setting("memcached.sess_connect_timeout");
        if (milliseconds && strcmp(handler, "memcached") == 0) {
            options.connect_timeout = MAX(zend_strtod(milliseconds, NULL), 0) / 1000;
        }
        anyring_client *client;
        anyring_sessions_new(handler, path, previous, list, count, &options, &client, &error);
        shared = error ? NULL : client_keep(settings.s, client);
    }
    smart_str_free(&settings);
    if (error) {
        warn(error);
    }
    return shared;
}

static void log_changes(const anyring_client *client) {
    char *json;
    while (anyring_client_has_changes(client) &&
           anyring_client_next_change(client, &json, NULL) == ANYRING_OK && json) {
        zval change;
        php_json_decode(&change, json, strlen(json), true, PHP_JSON_PARSER_DEFAULT_DEPTH);
        anyring_string_free(json);
        const zval *line = zend_hash_str_find(Z_ARR(change), ZEND_STRL("line"));
        zend_string *text = zend_strpprintf(0, "anyring: %s", Z_STRVAL_P(line));
        if (PG(log_errors)) {
            php_log_err(ZSTR_VAL(text));
        }
        zend_string_release(text);
        zval_ptr_dtor(&change);
    }
}

/* Runs a verb, and warns if that fails. `found` receives the session's data, or NULL. */
static anyring_status run(open_session *self, uint32_t verb, zend_string *id, zend_string *data,
                          zend_string **found) {
    if (!self) {
        return ANYRING_ERROR_NULL;
    }
    anyring_operand item = {.key = key_of(id), .value = key_of(data), .number = (uintptr_t)self};
    anyring_reply reply;
    anyring_error *error;
    anyring_status status =
        anyring_sessions_run(self->shared->client, verb, &item, replies(), &reply, &error);
    if (found) {
        bool is_there = status == ANYRING_OK && reply.result == ANYRING_RESULT_DONE;
        *found = is_there ? zend_string_init_fast(reply.data.data, reply.data.len) : NULL;
    }
    log_changes(self->shared->client);
    /* Strict mode replaces an id that can name no session, and says nothing. */
    if (error && !(verb == ANYRING_HANDLER_VALIDATE && status == ANYRING_ERROR_REFUSED)) {
        warn(error);
    } else {
        anyring_error_free(error);
    }
    return status;
}

static zend_result run_plainly(void **mod_data, uint32_t verb, zend_string *id, zend_string *data) {
    return run(PS_GET_MOD_DATA(), verb, id, data, NULL) == ANYRING_OK ? SUCCESS : FAILURE;
}

static PS_CLOSE_FUNC(anyring) {
    open_session *self = PS_GET_MOD_DATA();
    if (!self) {
        return SUCCESS;
    }
    anyring_status status =
        run(self, ANYRING_HANDLER_CLOSE, zend_empty_string, zend_empty_string, NULL);
    self->shared->users--;
    efree(self);
    PS_SET_MOD_DATA(NULL);
    return status == ANYRING_OK ? SUCCESS : FAILURE;
}

static PS_OPEN_FUNC(anyring) {
    const char *handler = setting("anyring.session_handler");
    const char *previous = setting("anyring.session_previous");
    if (!handler || !settings_of(handler)) {
        php_error_docref(NULL, E_WARNING, "anyring.session_handler must name the handler to stand "
                                          "in for: memcached, memcache or redis");
        return FAILURE;
    }
    shared_client *shared = open_client(handler, save_path, previous ? previous : "");
    /* session_reset() opens again without closing, and must keep its lock. */
    if (shared && !PS_GET_MOD_DATA()) {
        open_session *self = emalloc(sizeof *self);
        *self = (open_session){.shared = shared};
        shared->users++;
        PS_SET_MOD_DATA(self);
    }
    return shared ? SUCCESS : FAILURE;
}

static PS_READ_FUNC(anyring) {
    open_session *self = PS_GET_MOD_DATA();
    zend_string *data = NULL;
    if (!self || self->is_in_doubt ||
        run(self, ANYRING_HANDLER_READ, key, zend_empty_string, &data) != ANYRING_OK) {
        return FAILURE;
    }
    *val = data ? data : ZSTR_EMPTY_ALLOC();
    return SUCCESS;
}

/* To call the id unknown would log its user out because a server is away. So it passes, and the
 * read that follows fails. */
static PS_VALIDATE_SID_FUNC(anyring) {
    open_session *self = PS_GET_MOD_DATA();
    zend_string *data = NULL;
    anyring_status status = run(self, ANYRING_HANDLER_VALIDATE, key, zend_empty_string, &data);
    if (self && status != ANYRING_OK && status != ANYRING_ERROR_REFUSED) {
        self->is_in_doubt = true;
        return SUCCESS;
    }
    zend_tmp_string_release(data);
    return data ? SUCCESS : FAILURE;
}

static PS_WRITE_FUNC(anyring) {
    return run_plainly(mod_data, ANYRING_HANDLER_WRITE, key, val);
}

static PS_UPDATE_TIMESTAMP_FUNC(anyring) {
    return run_plainly(mod_data, ANYRING_HANDLER_TOUCH, key, val);
}

static PS_DESTROY_FUNC(anyring) {
    return run_plainly(mod_data, ANYRING_HANDLER_DESTROY, key, zend_empty_string);
}

/* The servers expire sessions themselves. */
static PS_GC_FUNC(anyring) {
    return *nrdels = 0;
}

static PS_CREATE_SID_FUNC(anyring) {
    return php_session_create_id(mod_data);
}

static const ps_module handler_module = {PS_MOD_UPDATE_TIMESTAMP(anyring)};

void session_register(void) {
    if (is_loaded("session")) {
        php_session_register_module(&handler_module);
    }
}
