/* What a programmer may get wrong. Usage: mistakes TICKET, signed with a secret that its relay lacks. */
#include "tally.h"

#define FAILS(call, status, words) REQUIRE((call) == FSC_STATUS_##status && strstr(fsc_last_error(), words))
#define NEEDS(call, name) FAILS(call, NULL_POINTER, "`" name "` is null")

static FscClient *offline(void) {
    FscParams *params;
    FscClient *client;
    OK(fsc_params_new("alone", SEATS, &params));
    OK(fsc_client_offline(params, NULL, &client));
    fsc_params_free(params);
    return client;
}

/* Written by the check from the header: each function called with null and 0 for everything. */
static void all_arguments_null(void) {
#include "all_null.inc"
}

static void one_argument_null(void) {
    FscClient *client = offline(), *other;
    FscConfig *config;
    FscParams *params;
    size_t len;
    OK(fsc_config_new(&config));
    OK(fsc_params_new("room", 2, &params));
    NEEDS(fsc_config_set_record(config, NULL), "path");
    NEEDS(fsc_config_set_start_data(config, NULL, 1), "data");
    NEEDS(fsc_params_set_build(params, NULL), "build");
    NEEDS(fsc_client_join(NULL, config, &other), "ticket");
    NEEDS(fsc_client_join_open(NULL, params, "Ada", config, &other), "relay");
    NEEDS(fsc_client_offline(NULL, config, &other), "params");
    NEEDS(fsc_client_offline(params, config, NULL), "out");
    NEEDS(fsc_client_replay(NULL, config, &other), "replay");
    NEEDS(fsc_client_send(client, NULL, 1, NULL), "data");
    NEEDS(fsc_client_next_task(client, NULL, sizeof(FscTask)), "out");
    NEEDS(fsc_client_poll_event(client, NULL, sizeof(FscEvent)), "out");
    NEEDS(fsc_client_stats(client, NULL, sizeof(FscStats)), "out");
    NEEDS(fsc_client_replay_bytes(client, NULL, 1000, &len), "buffer");
    NEEDS(fsc_client_replay_bytes(client, NULL, 0, NULL), "len");
    NEEDS(fsc_task_held(client, 0, NULL), "out");
    OK(fsc_client_send(client, NULL, 0, NULL));
    fsc_params_free(params);
    fsc_config_free(config);
    fsc_client_free(client);
}

/* The buffers are on the heap and of exact sizes, so that valgrind sees a write past their ends. */
static void short_buffers(void) {
    FscClient *client = offline();
    FscReplay *replay;
    Tally game;
    size_t len;
    FscTask *task = malloc(sizeof *task - 1);
    OK(fsc_client_begin_update(client, true));
    FAILS(fsc_client_next_task(client, task, sizeof *task - 1), SHORT_BUFFER, "sizeof");
    free(task);
    REQUIRE(tally_update(&game, client).steps == 1);

    FAILS(fsc_client_replay_bytes(client, NULL, 0, &len), SHORT_BUFFER, "are needed");
    uint8_t *file = malloc(len - 1);
    FAILS(fsc_client_replay_bytes(client, file, len - 1, &len), SHORT_BUFFER, "are needed");
    file = realloc(file, len);
    OK(fsc_client_replay_bytes(client, file, len, &len));
    FAILS(fsc_replay_read(file + 1, len - 1, &replay), BAD_REPLAY, "not a replay");
    OK(fsc_replay_read(file, len, &replay));
    free(file);
    fsc_replay_free(replay);
    fsc_client_free(client);
}

static void bad_tickets(const char *foreign) {
    FscClient *client;
    FAILS(fsc_client_join("", NULL, &client), BAD_TICKET, "ticket");
    FAILS(fsc_client_join("not.a.ticket", NULL, &client), BAD_TICKET, "ticket");
    FAILS(fsc_client_join("\xff\xfe", NULL, &client), INVALID_ARGUMENT, "not UTF-8");
    REQUIRE(client == NULL);

    Tally game;
    FscEvent event;
    OK(fsc_client_join(foreign, NULL, &client));
    while (fsc_client_poll_event(client, &event, sizeof event) == FSC_STATUS_EMPTY) {
        tally_update(&game, client);
        wait_for_display();
    }
    fprintf(stderr, "%s\n", event.text.data);
    REQUIRE(event.kind == FSC_EVENT_KIND_FAILED && event.error == FSC_STATUS_REFUSED);
    REQUIRE(event.refusal == FSC_REFUSAL_KIND_WRONG_KEY);
    FAILS(fsc_client_send(client, NULL, 0, NULL), CLOSED, "no longer");
    fsc_client_free(client);
}

static void bad_values(void) {
    static const uint8_t large[4097];
    FscClient *client = offline(), *other;
    FscParams *params;
    FscCommand command;
    FAILS(fsc_client_send(client, large, sizeof large, NULL), TOO_LARGE, "4096");
    FAILS(fsc_client_send(client, large, (size_t)-1, NULL), INVALID_ARGUMENT, "negative");
    FAILS(fsc_task_command(client, 0, &command, sizeof command), WRONG_STATE, "Step task");
    FAILS(fsc_task_save(client, large, 1), WRONG_STATE, "Save task");
    FAILS(fsc_client_seek(client, 1), WRONG_STATE, "not playing a replay");
    FAILS(fsc_client_switch_seat(client, 256), WRONG_STATE, "no seat 256");
    FAILS(fsc_log_set_level(-1), INVALID_ARGUMENT, "not a log level");
    OK(fsc_params_new("crowd", 129, &params));
    FAILS(fsc_client_offline(params, NULL, &other), INVALID_ARGUMENT, "seats");
    fsc_params_free(params);
    fsc_client_free(client);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    all_arguments_null();
    one_argument_null();
    short_buffers();
    bad_tickets(argv[1]);
    bad_values();
    return 0;
}
