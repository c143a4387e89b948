/* Seat 0 of a match with rollback, with two local players. Usage: duel TICKET. Duel.cs has the same
 * game: each input is mixed into a hash, and each change of one is an effect. */
#include "tally.h"

enum { DUEL_STEPS = 300, DEPTH = 12 };

typedef struct {
    uint64_t hash, changes;
    uint8_t last[4];
} Duel;

static void duel_step(FscClient *client, const FscTask *task, Duel *duel) {
    for (size_t index = 0; index < task->input_count && task->step < DUEL_STEPS; index++) {
        FscInput input;
        OK(fsc_task_input(client, index, &input, sizeof input));
        REQUIRE(input.bytes.len == 1 && input.predicted == (task->predicted && input.seat != 0));
        uint32_t who = input.seat * 2 + input.player;
        uint8_t pad = input.bytes.data[0];
        duel->hash = fold(duel->hash, who * 256 + pad);
        if (pad != duel->last[who]) {
            duel->changes++;
            OK(fsc_task_emit(client, who * 256 + pad));
        }
        duel->last[who] = pad;
    }
    if (task->step == DUEL_STEPS) OK(fsc_task_emit(client, 1 << 16));
}

int main(int count, char **arguments) {
    FscConfig *config;
    FscClient *client;
    REQUIRE(count == 2);
    OK(fsc_config_new(&config));
    OK(fsc_config_set_input_delay(config, 1));
    OK(fsc_config_set_max_rollback(config, DEPTH));
    OK(fsc_client_join(arguments[1], config, &client));
    fsc_config_free(config);
    OK(fsc_client_set_rollback(client, true));

    Duel duel = {0}, kept[DEPTH + 1];
    uint64_t effects[4] = {0}, confirmed = 0;
    while (!standing_of(client).over) {
        FscTask task;
        FscMatch match;
        OK(fsc_client_begin_update(client, false));
        while (fsc_client_next_task(client, &task, sizeof task) == FSC_STATUS_OK) {
            const uint8_t pads[256] = {(uint8_t)(task.frame / 7), (uint8_t)(task.frame / 11)};
            REQUIRE(task.slot <= DEPTH);
            switch (task.kind) {
            case FSC_TASK_KIND_START:
                OK(fsc_task_match(client, &match, sizeof match));
                REQUIRE(match.tick_hz == 60 && confirmed == 0);
                duel.hash = task.seed;
                break;
            case FSC_TASK_KIND_INPUT:
                REQUIRE(fsc_task_push_input(client, pads, sizeof pads) == FSC_STATUS_TOO_LARGE);
                OK(fsc_task_push_input(client, &pads[0], 1));
                OK(fsc_task_push_input(client, &pads[1], 1));
                break;
            case FSC_TASK_KIND_STEP: duel_step(client, &task, &duel); break;
            case FSC_TASK_KIND_CHECKSUM: OK(fsc_task_set_checksum(client, duel.hash)); break;
            case FSC_TASK_KIND_KEEP: kept[task.slot] = duel; break;
            case FSC_TASK_KIND_RESTORE: duel = kept[task.slot]; break;
            case FSC_TASK_KIND_CONFIRM: REQUIRE(task.step == confirmed++); break;
            default: break;
            }
        }
        FscEffect effect;
        while (fsc_client_poll_effect(client, &effect, sizeof effect) == FSC_STATUS_OK) {
            effects[effect.kind]++;
            if (effect.kind == FSC_EFFECT_KIND_CONFIRM && effect.id == 1 << 16) {
                OK(fsc_client_finish(client, (const uint8_t *)&duel.hash, sizeof duel.hash));
            }
        }
        wait_for_display();
    }
    FscStats stats;
    OK(fsc_client_stats(client, &stats, sizeof stats));
    REQUIRE(stats.rollbacks > 0 && duel.changes > 50);
    REQUIRE(effects[FSC_EFFECT_KIND_CONFIRM] == duel.changes + 1);
    REQUIRE(effects[FSC_EFFECT_KIND_PLAY] == duel.changes + 1 + effects[FSC_EFFECT_KIND_CANCEL]);
    printf("%016" PRIx64 "\n", duel.hash);
    fsc_client_free(client);
    return 0;
}
