/* Plays offline at another speed, saves, goes on from the save, and checks the replays. */
#include "tally.h"

enum { FAULTY_STEP = 21 };
typedef enum { SOUND, READS_CLOCK, FORGETS_FIELD } Fault;

/* It counts its steps. `rage` is set from FAULTY_STEP on, and the checksum does not cover it. */
typedef struct {
    uint64_t count, rage;
} Game;

static void update(FscClient *client, Game *games, Fault fault) {
    FscTask task;
    size_t saved = fault == FORGETS_FIELD ? sizeof games->count : sizeof *games;
    OK(fsc_client_begin_update(client, true));
    while (fsc_client_next_task(client, &task, sizeof task) == FSC_STATUS_OK) {
        Game *game = &games[task.game];
        if (task.kind == FSC_TASK_KIND_START) {
            memset(game, 0, sizeof *game);
        } else if (task.kind == FSC_TASK_KIND_STEP) {
            game->count += 1 + game->rage;
            game->rage = task.step >= FAULTY_STEP;
            if (fault == READS_CLOCK && task.step >= FAULTY_STEP) game->count += (uint64_t)time(NULL);
        } else if (task.kind == FSC_TASK_KIND_CHECKSUM) {
            OK(fsc_task_set_checksum(client, game->count));
        } else if (task.kind == FSC_TASK_KIND_SAVE) {
            OK(fsc_task_save(client, (const uint8_t *)game, saved));
        } else if (task.kind == FSC_TASK_KIND_LOAD) {
            REQUIRE(task.state.len == saved);
            memcpy(game, task.state.data, saved);
            OK(fsc_task_set_loaded(client, true));
        }
    }
}

/* Plays 70 more steps to the end, and gives the replay. `save` gets the state half way. */
static FscReplay *play(const FscConfig *config, Game *game, FscSavedGame **save) {
    FscParams *params;
    FscClient *client;
    FscTempo tempo;
    FscEvent event;
    FscStats stats = {0};
    OK(fsc_params_new("strategy", 1, &params));
    OK(fsc_client_offline(params, config, &client));
    fsc_params_free(params);
    REQUIRE(fsc_client_save(client) == FSC_STATUS_WRONG_STATE);
    REQUIRE(fsc_client_request_speed(client, 401) == FSC_STATUS_INVALID_ARGUMENT);
    OK(fsc_client_request_speed(client, 400));
    for (*save = NULL; !standing_of(client).over; wait_for_display()) {
        update(client, game, SOUND);
        OK(fsc_client_stats(client, &stats, sizeof stats));
        while (fsc_client_poll_event(client, &event, sizeof event) == FSC_STATUS_OK) {
            if (event.kind == FSC_EVENT_KIND_SAVED) OK(fsc_saved_game_read(event.data.data, event.data.len, save));
        }
        if (stats.steps >= 35 && !*save) OK(fsc_client_save(client));
        if (stats.steps >= 70 && *save) fsc_client_finish(client, NULL, 0);
    }
    OK(fsc_client_tempo(client, &tempo, sizeof tempo));
    REQUIRE(tempo.speed == 400 && !tempo.paused);

    static uint8_t file[1 << 16];
    size_t len;
    FscReplay *replay;
    OK(fsc_client_replay_bytes(client, file, sizeof file, &len));
    OK(fsc_replay_read(file, len, &replay));
    fsc_client_free(client);
    return replay;
}

static void expect(FscClient *check, Game *games, Fault fault, FscFindingKind kind, uint64_t step) {
    FscFinding finding;
    REQUIRE(fsc_client_finding(check, &finding, sizeof finding) == FSC_STATUS_WRONG_STATE);
    update(check, games, fault);
    OK(fsc_client_finding(check, &finding, sizeof finding));
    if (finding.text.len > 0) printf("C: %s\n", finding.text.data);
    REQUIRE(finding.kind == kind && finding.step == step);
    fsc_client_free(check);
}

int main(void) {
    static const FscFindingKind kinds[] = {FSC_FINDING_KIND_PASSED, FSC_FINDING_KIND_RUNS, FSC_FINDING_KIND_RESTORE};
    Game played, games[FSC_CHECK_GAMES];
    FscSavedGame *save, *second_save;
    FscClient *check;
    FscReplay *replay = play(NULL, &played, &save);
    for (Fault fault = SOUND; fault <= FORGETS_FIELD; fault++) {
        OK(fsc_client_check_determinism(replay, true, false, &check));
        expect(check, games, fault, kinds[fault], fault == SOUND ? 0 : FAULTY_STEP);
    }
    OK(fsc_client_verify(replay, false, &check));
    expect(check, games, READS_CLOCK, FSC_FINDING_KIND_CHECKSUM, 0);
    fsc_replay_free(replay);

    FscConfig *config;
    FscSavedGameInfo first, second;
    REQUIRE(fsc_saved_game_read((const uint8_t *)"\x89" "FSS", 4, &second_save) == FSC_STATUS_BAD_SAVE);
    OK(fsc_config_new(&config));
    OK(fsc_config_set_saved_game(config, save));
    replay = play(config, &played, &second_save);
    OK(fsc_saved_game_info(save, &first, sizeof first));
    OK(fsc_saved_game_info(second_save, &second, sizeof second));
    REQUIRE(second.steps >= first.steps + 35 && strcmp(second.saved_match.save.data, first.id.data) == 0);
    OK(fsc_client_verify(replay, false, &check));
    expect(check, games, SOUND, FSC_FINDING_KIND_PASSED, 0);
    REQUIRE(games[0].count == played.count);

    fsc_replay_free(replay);
    fsc_config_free(config);
    fsc_saved_game_free(save);
    fsc_saved_game_free(second_save);
    return 0;
}
