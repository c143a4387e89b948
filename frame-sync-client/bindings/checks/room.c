/*
 * The host of a room of three: `room RELAY...`. It prints the code, greets the others, and plays three
 * matches of Tally with them. For each it prints its seat and its checksum.
 */
#include "tally.h"

static FscRoomStanding room_standing(FscRoom *room) {
    FscRoomStanding standing;
    OK(fsc_room_standing(room, &standing, sizeof standing));
    return standing;
}

static size_t count_members(FscRoom *room) {
    FscMember member;
    size_t count = 0;
    while (fsc_room_member(room, count, &member, sizeof member) == FSC_STATUS_OK) {
        REQUIRE(strcmp(member.label.data, "Player") == 0);
        count++;
    }
    return count;
}

/* Starts once all are there, and joins the match. */
static FscClient *await_start(FscRoom *room) {
    bool has_asked = false;
    OK(fsc_room_set_ready(room, true));
    for (;; wait_for_display()) {
        FscRoomEvent event;
        while (fsc_room_poll_event(room, &event, sizeof event) == FSC_STATUS_OK) {
            if (event.kind == FSC_ROOM_EVENT_KIND_ENTERED) {
                fprintf(stderr, "room %s\n", room_standing(room).code.data);
            } else if (event.kind == FSC_ROOM_EVENT_KIND_STARTED) {
                FscClient *client;
                OK(fsc_client_join(event.text.data, NULL, &client));
                return client;
            } else if (event.text.len > 0) {
                fprintf(stderr, "%s: %s\n", event.label.data, event.text.data);
                REQUIRE(event.kind == FSC_ROOM_EVENT_KIND_CHAT);
            }
        }
        if (!has_asked && room_standing(room).can_start && count_members(room) == SEATS) {
            OK(fsc_room_chat(room, "<b>go</b> %s"));
            OK(fsc_room_start(room));
            has_asked = true;
        }
    }
}

static void play(FscClient *client, int round) {
    Tally game = {0};
    bool has_begun = false, has_finished = false;
    for (; !standing_of(client).over; wait_for_display()) {
        FscProgress progress = tally_update(&game, client);
        if (progress.steps == 0 || has_finished) continue;
        if (!has_begun) fprintf(stderr, "playing match %d\n", round);
        has_begun = true;
        uint64_t sum = tally_checksum(&game);
        has_finished = 2 * progress.frame >= LAST_STEP;
        if (has_finished) {
            OK(fsc_client_finish(client, (const uint8_t *)&sum, sizeof sum));
        } else {
            OK(fsc_client_send(client, (const uint8_t *)"C", 1, NULL));
        }
    }
    REQUIRE(has_finished && standing_of(client).state == FSC_STATE_ENDED);
    printf("seat %" PRIu32 " %016" PRIx64 "\n", standing_of(client).seat, tally_checksum(&game));
    fsc_client_free(client);
}

int main(int count, char **arguments) {
    FscRoomConfig *config;
    FscParams *params;
    FscRoom *room;
    OK(fsc_room_config_new("tally", "1", &config));
    OK(fsc_room_config_set_label(config, "Player"));
    for (int i = 1; i < count; i++) OK(fsc_room_config_add_relay(config, arguments[i]));
    REQUIRE(fsc_room_join("no code", config, &room) == FSC_STATUS_BAD_CODE && room == NULL);
    OK(fsc_params_new("tally", SEATS, &params));
    OK(fsc_params_set_tick(params, 33));
    OK(fsc_room_create(params, config, &room));
    OK(fsc_params_set_data(params, "desert"));
    OK(fsc_room_set_params(room, params));
    fsc_params_free(params);
    fsc_room_config_free(config);
    for (int round = 1; round <= 3; round++) play(await_start(room), round);
    fsc_room_free(room);
    return 0;
}
