#include <stdio.h>
#include <threads.h>

#include "frame_sync.h"

static uint64_t clicks;

static void update(FscClient *client) {
    FscTask task;
    FscCommand command;
    fsc_client_begin_update(client, false); /* false: this game has no snapshots */
    while (fsc_client_next_task(client, &task, sizeof task) == FSC_STATUS_OK) {
        if (task.kind == FSC_TASK_KIND_START) clicks = 0;
        if (task.kind == FSC_TASK_KIND_CHECKSUM) fsc_task_set_checksum(client, clicks);
        for (size_t i = 0; i < task.command_count; i++) {
            fsc_task_command(client, i, &command, sizeof command);
            printf("step %u: seat %u clicks\n", (unsigned)task.step, command.seat);
            clicks++;
        }
    }
}

int main(int argc, char **argv) {
    FscParams *params;
    FscClient *client;
    fsc_params_new("solo", 1, &params);
    FscStatus status = argc > 1 ? fsc_client_join(argv[1], NULL, &client)
                                : fsc_client_offline(params, NULL, &client);
    fsc_params_free(params);
    if (status < 0) return fprintf(stderr, "%s\n", fsc_last_error()), 1;

    fsc_client_send(client, (const uint8_t *)"click", 5, NULL);
    FscStanding standing = {0};
    while (clicks == 0 && !standing.over) {
        /* Before the events, so that the last of them is not missed. */
        fsc_client_standing(client, &standing, sizeof standing);
        update(client);
        FscEvent event;
        while (fsc_client_poll_event(client, &event, sizeof event) == FSC_STATUS_OK) {
            if (event.kind == FSC_EVENT_KIND_FAILED) fprintf(stderr, "%s\n", event.text.data);
        }
        thrd_sleep(&(struct timespec){.tv_nsec = 16000000}, NULL); /* draw here */
    }
    fsc_client_leave(client);
    fsc_client_free(client);
    return clicks == 0;
}
