/* Seat 0 of the match. Usage: player TICKET REPLAY. It is C99, and C++11 too. */
#include "tally.h"

typedef struct {
    FscClient *client;
    Tally game;
    unsigned sent, executed;
    bool paused, finished, greeted, blamed, agreed, lossy;
} Player;

static void read_events(Player *player) {
    FscEvent event;
    while (fsc_client_poll_event(player->client, &event, sizeof event) == FSC_STATUS_OK) {
        uint64_t own = tally_checksum(&player->game);
        switch (event.kind) {
        case FSC_EVENT_KIND_COMMAND:
            REQUIRE(event.command_outcome == FSC_COMMAND_OUTCOME_EXECUTED && event.has_frame);
            player->executed++;
            break;
        case FSC_EVENT_KIND_SIDE:
            REQUIRE(event.has_seat && event.seat == 1);
            player->greeted = event.data.len == 5 && memcmp(event.data.data, "hello", 5) == 0;
            break;
        case FSC_EVENT_KIND_VERDICT:
            fprintf(stderr, "%s\n", event.text.data);
            REQUIRE(event.verdict != FSC_VERDICT_KIND_DIVERGED || event.seats.low == 1 << 1);
            player->blamed |= event.verdict == FSC_VERDICT_KIND_DIVERGED;
            break;
        case FSC_EVENT_KIND_ENDED:
            player->agreed = event.outcome == FSC_OUTCOME_KIND_AGREED && event.seats.low == 0 &&
                             event.data.len == sizeof own &&
                             memcmp(event.data.data, &own, sizeof own) == 0;
            break;
        case FSC_EVENT_KIND_FAILED:
        case FSC_EVENT_KIND_PAUSE_DENIED:
            fprintf(stderr, "event %d: %s\n", (int)event.kind, event.text.data);
            exit(1);
        default:
            break;
        }
    }
}

static void act(Player *player, uint32_t frame) {
    FscClient *client = player->client;
    if (2 * frame >= LAST_STEP) {
        uint64_t result = tally_checksum(&player->game);
        OK(fsc_client_finish(client, (const uint8_t *)&result, sizeof result));
        player->finished = true;
    } else if (frame >= 3 * player->sent) {
        const uint8_t order[] = {'c', (uint8_t)player->sent++};
        OK(fsc_client_send(client, order, sizeof order, NULL));
        OK(fsc_client_hold(client, &order[1], 1));
    }
    if (frame >= 10 && !player->paused) {
        /* The C# player resumes it. */
        OK(fsc_client_pause(client));
        player->paused = true;
    }
    FscStats stats;
    OK(fsc_client_stats(client, &stats, sizeof stats));
    player->lossy |= stats.has_link && stats.loss_in > 0 && stats.rtt_ms > 50;
}

static void check_calls_after_the_end(FscClient *client) {
    const uint8_t byte = 1;
    REQUIRE(standing_of(client).state == FSC_STATE_ENDED);
    REQUIRE(fsc_client_send(client, &byte, 1, NULL) == FSC_STATUS_CLOSED);
    REQUIRE(strstr(fsc_last_error(), "no longer in the match"));
    REQUIRE(fsc_client_send_at(client, 1, false, &byte, 1, NULL) == FSC_STATUS_CLOSED);
    REQUIRE(fsc_client_hold(client, &byte, 1) == FSC_STATUS_CLOSED);
    REQUIRE(fsc_client_send_side(client, NULL, &byte, 1) == FSC_STATUS_CLOSED);
    REQUIRE(fsc_client_ready(client, &byte, 1) == FSC_STATUS_CLOSED);
    REQUIRE(fsc_client_finish(client, &byte, 1) == FSC_STATUS_CLOSED);
    REQUIRE(fsc_client_begin(client) == FSC_STATUS_CLOSED);
    REQUIRE(fsc_client_pause(client) == FSC_STATUS_CLOSED);
    REQUIRE(fsc_client_resume(client) == FSC_STATUS_CLOSED);
}

static void check_ticket(FscClient *client, const char *ticket) {
    size_t len;
    char *copy = (char *)malloc(strlen(ticket) + 1);
    REQUIRE(fsc_client_ticket(client, copy, strlen(ticket), &len) == FSC_STATUS_SHORT_BUFFER);
    OK(fsc_client_ticket(client, copy, len, &len));
    REQUIRE(strcmp(copy, ticket) == 0);
    free(copy);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && fsc_abi_version() == FSC_ABI_VERSION);
    static Player player;
    FscConfig *config;
    OK(fsc_config_new(&config));
    OK(fsc_config_set_start_data(config, (const uint8_t *)"C", 1));
    OK(fsc_config_set_connect_timeout(config, 60000));
    OK(fsc_config_set_record(config, argv[2]));
    OK(fsc_client_join(argv[1], config, &player.client));
    fsc_config_free(config);
    check_ticket(player.client, argv[1]);

    while (!standing_of(player.client).over) {
        FscProgress progress = tally_update(&player.game, player.client);
        if (progress.has_frame && !player.finished) act(&player, progress.frame);
        read_events(&player);
        wait_for_display();
    }
    read_events(&player);

    REQUIRE(player.agreed && player.blamed && player.greeted && player.lossy);
    REQUIRE(player.sent > 50 && player.executed == player.sent);
    REQUIRE(player.game.scores[1] > 0 && player.game.scores[2] > 0);
    check_calls_after_the_end(player.client);
    fsc_client_free(player.client);
    printf("%016" PRIx64 "\n", tally_checksum(&player.game));
    return 0;
}
