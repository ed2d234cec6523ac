#define FFI_SCOPE "anyring"
#define FFI_LIB "libanyring.so.0"

/* The part of anyring.h that Ring.php calls, for a parser that has no preprocessor. PHP needs the
 * two lines above to come first. A status is an unsigned int, and 0 is success. */

typedef struct anyring_builder anyring_builder;
typedef struct anyring_error anyring_error;
typedef struct anyring_ring anyring_ring;

anyring_builder *anyring_builder_new(const char *scheme);
void anyring_builder_add_node(anyring_builder *builder, const char *name, double weight);
void anyring_builder_set_option(anyring_builder *builder, const char *name, const char *value);
unsigned int anyring_builder_build(const anyring_builder *builder, anyring_ring **out,
                                   anyring_error **error);
void anyring_builder_free(anyring_builder *builder);

const char *anyring_error_message(const anyring_error *error);
void anyring_error_free(anyring_error *error);

uint32_t anyring_ring_get(const anyring_ring *ring, const void *key, size_t len);
const char *anyring_ring_node_name(const anyring_ring *ring, uint32_t index);
unsigned int anyring_ring_with_down(const anyring_ring *ring, const char *const *names,
                                    size_t count, anyring_ring **out, anyring_error **error);
void anyring_ring_free(anyring_ring *ring);
