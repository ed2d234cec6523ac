/* Every entry point answers NULL, an index out of range, invalid UTF-8 and bad offsets. */

#include "check.h"

#define IS_NULL(call) CHECK((call) == ANYRING_ERROR_NULL)
#define IS_RANGE(call) CHECK((call) == ANYRING_ERROR_RANGE)
#define IS_UTF8(call) CHECK((call) == ANYRING_ERROR_UTF8)
#define IS_INVALID(call) CHECK((call) == ANYRING_ERROR_INVALID)

static const char BAD[] = "caf\xe9";
static const anyring_key KEYS[] = {{"a", 1}, {NULL, 1}};
static anyring_ring *ring, *made;
static char *text;
static uint32_t out[ANYRING_MAX_PATH], more[ANYRING_MAX_PATH];
static size_t count;

static anyring_status built(anyring_builder *builder) {
    anyring_error *error;
    made = ring;
    anyring_status status = anyring_builder_build(builder, &made, &error);
    CHECK(made == NULL && strlen(anyring_error_message(error)) > 10);
    anyring_error_free(error);
    anyring_builder_free(builder);
    return status;
}

static void builders(void) {
    const char *const wrong[] = {NULL, BAD};
    const anyring_status statuses[] = {ANYRING_ERROR_NULL, ANYRING_ERROR_UTF8};
    for (int which = 0; which < 2; which++) {
        for (int place = 0; place < 5; place++) {
            anyring_builder *builder = anyring_builder_new("twemproxy");
            anyring_builder_add_node(builder, place == 0 ? wrong[which] : "a", 1);
            anyring_builder_set_node_field(builder, place == 1 ? wrong[which] : "alias", place == 2 ? wrong[which] : "s1");
            anyring_builder_set_option(builder, place == 3 ? wrong[which] : "hash", place == 4 ? wrong[which] : "md5");
            CHECK(built(builder) == statuses[which]);
        }
    }
    for (int is_slots = 0; is_slots < 2; is_slots++) {
        anyring_builder *builder = anyring_builder_new("cassandra");
        anyring_builder_add_node(builder, "a", 1);
        if (is_slots) anyring_builder_set_node_slots(builder, NULL, 1);
        else anyring_builder_set_node_tokens(builder, NULL, 1);
        IS_NULL(built(builder));
    }
    IS_INVALID(built(anyring_builder_new(NULL)));
    IS_UTF8(built(anyring_builder_new(BAD)));
    IS_NULL(built(NULL));
    anyring_builder_add_node(NULL, "a", 1);
    anyring_builder_set_node_field(NULL, "alias", "s1");
    anyring_builder_set_option(NULL, "hash", "md5");

    anyring_builder *builder = anyring_builder_new("twemproxy");
    IS_NULL(anyring_builder_build(builder, NULL, NULL));
    IS_NULL(anyring_builder_parse(NULL, "a", 1, &made, NULL));
    IS_NULL(anyring_builder_parse(builder, NULL, 1, &made, NULL));
    IS_NULL(anyring_builder_parse(builder, "a", 1, NULL, NULL));
    IS_UTF8(anyring_builder_parse(builder, BAD, 4, &made, NULL));
    IS_NULL(anyring_ring_with_added(NULL, builder, &made, NULL));
    IS_NULL(anyring_ring_with_added(ring, NULL, &made, NULL));
    IS_NULL(anyring_ring_with_added(ring, builder, NULL, NULL));
    anyring_builder_set_node_field(builder, "alias", "of no node");
    CHECK(built(builder) != ANYRING_OK);

    builder = anyring_builder_new("jump");
    for (int node = 0; node <= ANYRING_MAX_NODES; node++) anyring_builder_add_node(builder, "a", 1);
    CHECK(built(builder) == ANYRING_ERROR_LIMIT);
}

static void rings(void) {
    const char *const null_name[] = {NULL}, *const bad_name[] = {BAD}, *const stranger[] = {"b"};
    for (int removing = 0; removing < 2; removing++) {
        anyring_status (*with)(const anyring_ring *, const char *const *, size_t, anyring_ring **, anyring_error **) =
            removing ? anyring_ring_with_removed : anyring_ring_with_down;
        IS_NULL(with(NULL, NULL, 0, &made, NULL));
        IS_NULL(with(ring, NULL, 1, &made, NULL));
        IS_NULL(with(ring, null_name, 1, &made, NULL));
        IS_NULL(with(ring, NULL, 0, NULL, NULL));
        IS_UTF8(with(ring, bad_name, 1, &made, NULL));
        IS_RANGE(with(ring, stranger, SIZE_MAX, &made, NULL));
        IS_INVALID(with(ring, stranger, 1, &made, NULL));
    }
    IS_NULL(anyring_ring_with_weight(NULL, "a", 2, &made, NULL));
    IS_NULL(anyring_ring_with_weight(ring, NULL, 2, &made, NULL));
    IS_UTF8(anyring_ring_with_weight(ring, BAD, 2, &made, NULL));
    IS_NULL(anyring_ring_from_json(NULL, 2, &made, NULL));
    IS_NULL(anyring_ring_from_json("{}", 2, NULL, NULL));
    IS_UTF8(anyring_ring_from_json(BAD, 4, &made, NULL));
    IS_NULL(anyring_ring_to_json(NULL, &text, NULL));
    IS_NULL(anyring_ring_to_json(ring, NULL, NULL));
    IS_NULL(anyring_ring_fingerprint(NULL, &text, NULL));
    IS_NULL(anyring_ring_fingerprint(ring, NULL, NULL));
    IS_NULL(anyring_schemes_json(NULL, NULL));
    CHECK(anyring_command(NULL, 1) == 2 && anyring_command((const char *[]){NULL}, 1) == 2);
    CHECK(made == NULL && text == NULL);

    CHECK(!anyring_ring_node_count(NULL) && !anyring_ring_heap_bytes(NULL) && !anyring_ring_takes_integers(NULL));
    CHECK(!anyring_ring_equal(NULL, NULL) && !anyring_ring_equal(ring, NULL) && !anyring_error_message(NULL));
    CHECK(!anyring_ring_node_name(NULL, 0) && !anyring_ring_node_name(ring, 5));
    CHECK(!anyring_ring_node_name(ring, ANYRING_NO_NODE));
    CHECK(anyring_ring_node_index(NULL, "a") == ANYRING_NO_NODE);
    CHECK(anyring_ring_node_index(ring, NULL) == ANYRING_NO_NODE);
    CHECK(anyring_ring_node_index(ring, BAD) == ANYRING_NO_NODE);
}

/* A failed batch must leave no index that could be taken for a node. */
#define BATCH_FAILS(status, call)                                                    \
    do {                                                                             \
        out[0] = out[1] = 0;                                                         \
        CHECK((call) == status && out[0] == ANYRING_NO_NODE && out[1] == out[0]);    \
    } while (0)

static void lookups(void) {
    const uint32_t good32[] = {0, 1, 2}, descending32[] = {0, 2, 1}, past32[] = {0, 1, 3};
    const uint64_t good64[] = {0, 1, 2}, descending64[] = {0, 2, 1}, past64[] = {0, 1, UINT64_MAX};
    const int64_t negative[] = {-1, -2};
    uint8_t key[ANYRING_INTEGER_KEY_SIZE];
    CHECK(anyring_ring_get(NULL, "a", 1) == ANYRING_NO_NODE && anyring_ring_get(ring, NULL, 1) == ANYRING_NO_NODE);
    CHECK(anyring_ring_get(ring, "a", SIZE_MAX) == ANYRING_NO_NODE);
    CHECK(anyring_ring_get_i64(NULL, 1) == ANYRING_NO_NODE);
    CHECK(anyring_ring_get(ring, NULL, 0) == anyring_ring_get(ring, "", 0));
    OK(anyring_ring_get_many(ring, NULL, 0, NULL));
    OK(anyring_ring_get_packed32(ring, NULL, 0, NULL, 0, NULL));
    IS_NULL(anyring_ring_get_many(ring, KEYS, 1, NULL));
    IS_RANGE(anyring_ring_get_many(ring, KEYS, SIZE_MAX, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_many(NULL, KEYS, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_many(ring, NULL, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_many(ring, KEYS, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_packed32(NULL, "ab", 2, good32, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_packed32(ring, NULL, 2, good32, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_packed32(ring, "ab", 2, NULL, 2, out));
    BATCH_FAILS(ANYRING_ERROR_RANGE, anyring_ring_get_packed32(ring, "ab", 2, descending32, 2, out));
    BATCH_FAILS(ANYRING_ERROR_RANGE, anyring_ring_get_packed32(ring, "ab", 2, past32, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_packed64(NULL, "ab", 2, good64, 2, out));
    BATCH_FAILS(ANYRING_ERROR_RANGE, anyring_ring_get_packed64(ring, "ab", 2, descending64, 2, out));
    BATCH_FAILS(ANYRING_ERROR_RANGE, anyring_ring_get_packed64(ring, "ab", 2, past64, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_many_u64(NULL, good64, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_many_u64(ring, NULL, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_get_many_i64(NULL, negative, 2, out));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_replicas(NULL, "a", 1, 2, out, &count));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_replicas(ring, NULL, 1, 2, out, &count));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_replicas(ring, "a", 1, 2, out, NULL));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_preference_list(NULL, "a", 1, 2, out, more, &count));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_preference_list(ring, "a", 1, 2, out, NULL, &count));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_preference_list(ring, "a", 1, 2, NULL, out, &count));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_assign(NULL, KEYS, 2, 1.25, out, NULL));
    BATCH_FAILS(ANYRING_ERROR_NULL, anyring_ring_assign(ring, KEYS, 2, 1.25, out, NULL));
    IS_NULL(anyring_ring_key_from_u64(NULL, 1, key, &count));
    IS_NULL(anyring_ring_key_from_u64(ring, 1, NULL, &count));
    IS_NULL(anyring_ring_key_from_i64(ring, 1, key, NULL));
}

static void analysis(void) {
    double shares[6];
    anyring_move moves[2];
    IS_NULL(anyring_ring_shares(NULL, shares, 5, NULL));
    IS_NULL(anyring_ring_shares(ring, NULL, 5, NULL));
    IS_RANGE(anyring_ring_shares(ring, shares, 4, NULL));
    IS_NULL(anyring_ring_diff_json(NULL, ring, &text, NULL));
    IS_NULL(anyring_ring_diff_json(ring, NULL, &text, NULL));
    IS_NULL(anyring_ring_moved_ranges_json(ring, NULL, &text, NULL));
    IS_NULL(anyring_ring_moved_ranges_json(ring, ring, NULL, NULL));
    IS_NULL(anyring_ring_moves(ring, NULL, KEYS, 1, moves, &count, NULL));
    IS_NULL(anyring_ring_moves(ring, ring, KEYS, 2, moves, &count, NULL));
    IS_NULL(anyring_ring_moves(ring, ring, KEYS, 1, NULL, &count, NULL));
    IS_NULL(anyring_ring_moves(ring, ring, KEYS, 1, moves, NULL, NULL));

    const anyring_observation seen[] = {{{"k", 1}, "a", false}, {{"k", 1}, NULL, false}, {{"k", 1}, BAD, false}};
    const anyring_other_name others[] = {{"a", NULL}, {"a", BAD}};
    IS_NULL(anyring_identify_json(NULL, 1, NULL, NULL, 0, &text, NULL));
    IS_NULL(anyring_identify_json(seen + 1, 1, NULL, NULL, 0, &text, NULL));
    IS_UTF8(anyring_identify_json(seen + 2, 1, NULL, NULL, 0, &text, NULL));
    IS_NULL(anyring_identify_json(seen, 1, NULL, others, 1, &text, NULL));
    IS_UTF8(anyring_identify_json(seen, 1, NULL, others + 1, 1, &text, NULL));

    anyring_identification *found;
    IS_NULL(anyring_identify(seen + 1, 1, NULL, NULL, 0, &found, NULL));
    CHECK(found == NULL && anyring_identification_count(NULL) == 0);
    IS_NULL(anyring_identification_to_json(NULL, &text, NULL));
    IS_NULL(anyring_identification_ring(NULL, 0, &made, NULL));
    OK(anyring_identify(seen, 1, NULL, NULL, 0, &found, NULL));
    IS_RANGE(anyring_identification_ring(found, anyring_identification_count(found), &made, NULL));
    anyring_identification_free(found);
}

static void descriptions(void) {
    IS_NULL(anyring_ring_scheme(NULL, &text, NULL));
    IS_NULL(anyring_ring_down(NULL, 5, out, &count));
    IS_NULL(anyring_ring_down(ring, 5, NULL, &count));
    IS_NULL(anyring_ring_down(ring, 5, out, NULL));
    IS_NULL(anyring_ring_indices_in(ring, NULL, out, 5));
    IS_RANGE(anyring_ring_indices_in(ring, ring, out, 4));
    CHECK(out[0] == ANYRING_NO_NODE);
    IS_NULL(anyring_hide_password(NULL, &text, NULL));
    IS_UTF8(anyring_hide_password(BAD, &text, NULL));
}

static void routing(void) {
    anyring_balancer *balancer;
    anyring_lease *lease;
    IS_NULL(anyring_balancer_new(NULL, 1.25, &balancer, NULL));
    IS_INVALID(anyring_balancer_new(ring, 0.5, &balancer, NULL));
    OK(anyring_balancer_new(ring, 1.25, &balancer, NULL));
    IS_NULL(anyring_balancer_acquire(NULL, "a", 1, &lease, NULL));
    IS_NULL(anyring_balancer_acquire(balancer, NULL, 1, &lease, NULL));
    IS_NULL(anyring_balancer_acquire(balancer, "a", 1, NULL, NULL));
    IS_NULL(anyring_balancer_set_ring(NULL, ring));
    IS_NULL(anyring_balancer_set_ring(balancer, NULL));
    IS_NULL(anyring_balancer_loads_json(NULL, &text, NULL));
    IS_NULL(anyring_lease_release(NULL));
    CHECK(lease == NULL && anyring_lease_node(NULL) == NULL);
    anyring_balancer_free(balancer);

    anyring_flow_table *table;
    IS_NULL(anyring_flow_table_new(NULL, 1, &table, NULL));
    IS_INVALID(anyring_flow_table_new(ring, 0, &table, NULL));
    OK(anyring_flow_table_new(ring, 1, &table, NULL));
    CHECK(anyring_flow_table_get(NULL, "a", 1) == ANYRING_NO_NODE && !anyring_flow_table_count(NULL));
    CHECK(anyring_flow_table_get(table, NULL, 1) == ANYRING_NO_NODE);
    char name[ANYRING_NAME_SIZE] = "stale";
    IS_NULL(anyring_flow_table_get_name(NULL, "a", 1, name));
    IS_NULL(anyring_flow_table_get_name(table, "a", 1, NULL));
    CHECK(!name[0]);
    IS_NULL(anyring_flow_table_forget(NULL, "a", 1));
    IS_NULL(anyring_flow_table_forget(table, NULL, 1));
    IS_NULL(anyring_flow_table_set_ring(NULL, ring));
    IS_NULL(anyring_flow_table_set_ring(table, NULL));
    anyring_flow_table_free(table);

    anyring_hop hops[ANYRING_MAX_PATH];
    IS_NULL(anyring_ring_tree_path(NULL, "a", 1, 2, 0, hops, &count, NULL));
    IS_NULL(anyring_ring_tree_path(ring, "a", 1, 2, 0, NULL, &count, NULL));
    IS_INVALID(anyring_ring_tree_path(ring, "a", 1, 1, 0, hops, &count, NULL));

    anyring_chord *chord;
    uint64_t ids[ANYRING_MAX_PATH] = {0, 1, 3};
    IS_NULL(anyring_chord_new(NULL, 3, 3, &chord, NULL));
    IS_INVALID(anyring_chord_new(ids, 3, 65, &chord, NULL));
    OK(anyring_chord_new(ids, 3, 3, &chord, NULL));
    IS_NULL(anyring_chord_successor(NULL, 1, ids, NULL));
    IS_NULL(anyring_chord_successor(chord, 1, NULL, NULL));
    IS_INVALID(anyring_chord_successor(chord, 8, ids, NULL));
    IS_NULL(anyring_chord_fingers(NULL, 1, ids, &count, NULL));
    IS_INVALID(anyring_chord_fingers(chord, 2, ids, &count, NULL));
    IS_NULL(anyring_chord_route(NULL, 1, 2, ids, &count, NULL));
    IS_NULL(anyring_chord_route(chord, 1, 2, ids, NULL, NULL));
    anyring_chord_free(chord);
}

static void values(void) {
    anyring_codec *codec;
    anyring_value *value;
    anyring_stored *stored;
    const anyring_setting nameless = {NULL, "php"}, unknown = {"serializer", "yaml"};
    IS_NULL(anyring_codec_new(NULL, NULL, 0, &codec, NULL));
    IS_UTF8(anyring_codec_new(BAD, NULL, 0, &codec, NULL));
    IS_NULL(anyring_codec_new("phpredis", &nameless, 1, &codec, NULL));
    IS_INVALID(anyring_codec_new("phpredis", &unknown, 1, &codec, NULL));
    OK(anyring_codec_new("phpredis", NULL, 0, &codec, NULL));

    const anyring_item item = {"a", 1, 0}, no_item = {NULL, 1, 0};
    IS_NULL(anyring_codec_decode(NULL, item, &value, NULL));
    IS_NULL(anyring_codec_decode(codec, no_item, &value, NULL));
    const anyring_token strange = {99, 0, 0, 0}, forward = {ANYRING_TOKEN_LINK, 0, 0, 7};
    IS_NULL(anyring_codec_encode(codec, (anyring_tape){NULL, 1, NULL, 0}, &stored, NULL));
    IS_INVALID(anyring_codec_encode(codec, (anyring_tape){&strange, 1, NULL, 0}, &stored, NULL));
    IS_INVALID(anyring_codec_encode(codec, (anyring_tape){&forward, 1, NULL, 0}, &stored, NULL));
    IS_NULL(anyring_inflate(NULL, 1, &stored, NULL));
    IS_INVALID(anyring_inflate("a", 1, &stored, NULL));
    CHECK(anyring_item_obstacle(no_item, ANYRING_READER_BYTES) && anyring_item_obstacle(item, 99));
    CHECK(anyring_value_tape(NULL).count == 0 && anyring_stored_item(NULL).len == 0);
    anyring_codec_free(codec);
    anyring_codec_free(NULL);
    anyring_value_free(NULL);
    anyring_stored_free(NULL);
}

int main(void) {
    ring = pool("ketama", 5);
    builders();
    rings();
    lookups();
    analysis();
    descriptions();
    routing();
    values();
    anyring_ring_free(ring);

    anyring_ring_free(NULL);
    anyring_builder_free(NULL);
    anyring_error_free(NULL);
    anyring_string_free(NULL);
    anyring_balancer_free(NULL);
    anyring_lease_free(NULL);
    anyring_flow_table_free(NULL);
    anyring_chord_free(NULL);
    return 0;
}
