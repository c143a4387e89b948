/*
 * Tally, the tiny game of these checks, and the update loop that runs it. It is also written in
 * Tally.cs and bot.rs, with the same rules and the same snapshots.
 *
 * The state is a hash of all that has happened, and a score for each seat. It stands still from
 * LAST_STEP on, and the result is its checksum then.
 */
#ifndef TALLY_H
#define TALLY_H

#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "frame_sync.h"

enum { SEATS = 3, LAST_STEP = 600 };

typedef struct {
    uint64_t mix, scores[SEATS];
} Tally;

#define REQUIRE(condition)                                                                       \
    do {                                                                                         \
        if (!(condition)) {                                                                      \
            fprintf(stderr, "%s:%d: not true: %s (last error: %s)\n", __FILE__, __LINE__,        \
                    #condition, fsc_last_error());                                               \
            exit(1);                                                                             \
        }                                                                                        \
    } while (0)
#define OK(call) REQUIRE((call) == FSC_STATUS_OK)

static inline uint64_t fold(uint64_t mix, uint64_t value) {
    return (mix ^ value) * UINT64_C(0x100000001b3);
}

static inline uint64_t fold_bytes(uint64_t mix, uint32_t seat, FscBytes bytes) {
    mix = fold(mix, seat);
    for (size_t i = 0; i < bytes.len; i++) mix = fold(mix, bytes.data[i]);
    return mix;
}

static inline uint64_t tally_checksum(const Tally *game) {
    uint64_t sum = game->mix;
    for (int seat = 0; seat < SEATS; seat++) sum = fold(sum, game->scores[seat]);
    return sum;
}

static inline void tally_start(Tally *game, FscClient *client, const FscTask *task) {
    FscMatch match;
    OK(fsc_task_match(client, &match, sizeof match));
    memset(game, 0, sizeof *game);
    game->mix = fold(task->seed, match.tick_ms);
    for (size_t i = 0; i < task->player_count; i++) {
        FscPlayer player;
        OK(fsc_task_player(client, i, &player, sizeof player));
        game->mix = fold_bytes(game->mix, player.seat, player.data);
    }
}

static inline void tally_step(Tally *game, FscClient *client, const FscTask *task) {
    if (task->step >= LAST_STEP) return;
    game->mix = fold(game->mix, task->step);
    for (size_t i = 0; i < task->event_count; i++) {
        FscStepEvent event;
        OK(fsc_task_event(client, i, &event, sizeof event));
        if (event.kind == FSC_STEP_EVENT_KIND_PAUSED) game->scores[event.seat] += 1000;
    }
    for (size_t i = 0; i < task->command_count; i++) {
        FscCommand command;
        OK(fsc_task_command(client, i, &command, sizeof command));
        game->mix = fold_bytes(game->mix, command.seat, command.payload);
    }
    for (uint32_t seat = 0; seat < SEATS; seat++) {
        FscBytes held;
        OK(fsc_task_held(client, seat, &held));
        if (fsc_seats_contain(task->present, seat) && held.len == 1) {
            game->scores[seat] += held.data[0];
        }
    }
}

/* Snapshots are the struct's bytes, so this game is for little-endian machines only. */
static inline FscProgress tally_update(Tally *game, FscClient *client) {
    FscTask task;
    FscStatus status;
    OK(fsc_client_begin_update(client, true));
    while ((status = fsc_client_next_task(client, &task, sizeof task)) == FSC_STATUS_OK) {
        switch (task.kind) {
        case FSC_TASK_KIND_START:
            tally_start(game, client, &task);
            break;
        case FSC_TASK_KIND_STEP:
            tally_step(game, client, &task);
            break;
        case FSC_TASK_KIND_CHECKSUM:
            OK(fsc_task_set_checksum(client, tally_checksum(game)));
            break;
        case FSC_TASK_KIND_SAVE:
            OK(fsc_task_save(client, (const uint8_t *)game, sizeof *game));
            break;
        case FSC_TASK_KIND_LOAD:
            if (task.state.len == sizeof *game) memcpy(game, task.state.data, sizeof *game);
            OK(fsc_task_set_loaded(client, task.state.len == sizeof *game));
            break;
        default:
            break;
        }
    }
    REQUIRE(status == FSC_STATUS_EMPTY);
    FscProgress progress;
    OK(fsc_client_progress(client, &progress, sizeof progress));
    return progress;
}

static inline FscStanding standing_of(FscClient *client) {
    FscStanding standing;
    OK(fsc_client_standing(client, &standing, sizeof standing));
    return standing;
}

static inline void wait_for_display(void) {
    struct timespec frame = {0, 16000000};
    nanosleep(&frame, NULL);
}

#endif
