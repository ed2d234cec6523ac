/* Anyring\Memcached and Anyring\Memcache. Here they are only signatures: each call goes on to an
 * object of a class in classes/, whose source is built into the extension. */

#include "php_anyring.h"

#include <zend_attributes.h>

#define MOST_METHODS 80
/* The private property that holds that object. */
#define BODY "anyring"

typedef struct {
    const char *class, *path, *text;
    size_t len;
} source;

/* configure writes the folder's files into this, as `sources`. */
#include "classes.inc"

typedef struct {
    const char *body_class;
    const char *const *files;
    zend_function_entry methods[MOST_METHODS];
    zend_class_entry *class;
    uint32_t body_offset;
} stand_in;

#define FILES(...) (const char *const[]){"Failure", "Pool", __VA_ARGS__, NULL}

static stand_in memcached = {
    .body_class = "anyring\\internal\\memcachedcalls",
    .files = FILES("MemcachedValues", "MemcachedOptions", "MemcachedPool", "MemcachedResult",
                   "MemcachedServers", "MemcachedCalls"),
};
static stand_in memcache = {
    .body_class = "anyring\\internal\\memcachecalls",
    .files = FILES("MemcacheValues", "MemcachePool", "MemcacheCalls"),
};

/* OPcache keeps only a script that has a time, which it asks of the script's stream. */
static int stat_source(php_stream *stream, php_stream_statbuf *out) {
    *out = (php_stream_statbuf){.sb.st_mtime = 1};
    return 0;
}

static int close_source(php_stream *stream, int close_handle) {
    return 0;
}

static const php_stream_ops source_stream = {
    .close = close_source, .label = "anyring", .stat = stat_source};

static void run_source(const source *file) {
    zend_file_handle handle;
    zend_stream_init_filename(&handle, file->path);
    handle.type = ZEND_HANDLE_STREAM;
    handle.opened_path = zend_string_copy(handle.filename);
    php_stream *stream = php_stream_alloc(&source_stream, NULL, NULL, "r");
    handle.handle.stream.handle = stream;
    handle.len = file->len;
    handle.buf = memcpy(ecalloc(1, file->len + ZEND_MMAP_AHEAD), file->text, file->len);
    zend_op_array *script = zend_compile_file(&handle, ZEND_REQUIRE);
    zend_destroy_file_handle(&handle);
    php_stream_close(stream);
    if (script) {
        zend_execute(script, NULL);
        destroy_op_array(script);
        efree(script);
    }
}

static zend_class_entry *find_class(const char *lower_case_name) {
    return zend_hash_str_find_ptr(EG(class_table), lower_case_name, strlen(lower_case_name));
}

static void load(const char *file) {
    for (const source *each = sources; each->class && !EG(exception); each++) {
        const char *short_name = strrchr(each->class, '\\') + 1;
        if (strcmp(short_name, file) == 0 &&
            !zend_hash_str_find_ptr_lc(EG(class_table), each->class, strlen(each->class))) {
            run_source(each);
        }
    }
}

/* Made at the first call, since a subclass need not run a constructor. */
static zend_object *body_of(zend_object *object) {
    const stand_in *self =
        instanceof_function(object->ce, memcached.class) ? &memcached : &memcache;
    zval *body = OBJ_PROP(object, self->body_offset);
    zend_class_entry *class = find_class(self->body_class);
    for (const char *const *file = self->files; !class && *file; file++) {
        load(*file);
    }
    class = class ? class : find_class(self->body_class);
    if (class && (Z_TYPE_P(body) != IS_OBJECT || Z_OBJCE_P(body) != class)) {
        zval_ptr_dtor(body);
        object_init_ex(body, class);
    }
    return class ? Z_OBJ_P(body) : NULL;
}

ZEND_NAMED_FUNCTION(pass_on) {
    zend_object *body = body_of(Z_OBJ_P(ZEND_THIS));
    if (body) {
        zend_string *name = EX(func)->common.function_name;
        zend_function *method = zend_hash_find_ptr_lc(&body->ce->function_table, name);
        zend_call_known_instance_method(method, body, return_value, ZEND_NUM_ARGS(),
                                        ZEND_CALL_ARG(execute_data, 1));
    }
}

zend_execute_data *users_call(void) {
    zend_execute_data *call = EG(current_execute_data);
    while (call && !(call->func && call->func->type == ZEND_INTERNAL_FUNCTION &&
                     call->func->internal_function.handler == pass_on)) {
        call = call->prev_execute_data;
    }
    return call;
}

/* The installed original's own signature is sure to be one that its subclass may have. */
static void take_signature(zend_function_entry *method, const zend_class_entry *original) {
    for (; original; original = original->parent) {
        const zend_function_entry *theirs = original->info.internal.builtin_functions;
        for (; theirs && theirs->fname; theirs++) {
            if (strcasecmp(theirs->fname, method->fname) == 0 && theirs->arg_info) {
                method->arg_info = theirs->arg_info;
                method->num_args = theirs->num_args;
                return;
            }
        }
    }
}

static void register_stand_in(stand_in *self, const char *name,
                              const zend_function_entry *methods) {
    const char *short_name = strrchr(name, '\\') + 1;
    zend_class_entry class;
    zend_class_entry *original =
        zend_hash_str_find_ptr_lc(CG(class_table), short_name, strlen(short_name));
    for (size_t at = 0; methods[at].fname; at++) {
        self->methods[at] = methods[at];
        take_signature(&self->methods[at], original);
    }
    INIT_CLASS_ENTRY_EX(class, name, strlen(name), self->methods);
    self->class = zend_register_internal_class_ex(&class, original);
    zend_declare_property_null(self->class, ZEND_STRL(BODY), ZEND_ACC_PRIVATE);
    zend_property_info *body =
        zend_hash_str_find_ptr(&self->class->properties_info, ZEND_STRL(BODY));
    self->body_offset = body->offset;
    zend_add_parameter_attribute(
        zend_hash_str_find_ptr(&self->class->function_table, ZEND_STRL("setsaslauthdata")), 1,
        ZSTR_KNOWN(ZEND_STR_SENSITIVEPARAMETER), 0);
}

void stand_ins_register(int module_number) {
    register_stand_in(&memcached, "Anyring\\Memcached", memcached_methods);
    register_stand_in(&memcache, "Anyring\\Memcache", memcache_methods);
    if (!memcached.class->parent) {
        declare_memcached_constants(memcached.class);
    }
    if (!memcache.class->parent) {
        declare_memcache_constants(module_number);
    }
}
