/* Each player clicks once, and the match ends when all have. It builds for Linux and with MinGW. */
#include <stdio.h>
#include <unistd.h>

#include "frame_sync.h"

int main(int argc, char **argv) {
    FscClient *client;
    FscMatch match;
    FscStanding standing = {0};
    uint8_t clicks = 0;
    if (fsc_client_join(argc > 1 ? argv[1] : "", NULL, &client) < 0) {
        fprintf(stderr, "%s\n", fsc_last_error());
        return 1;
    }
    fsc_client_match(client, &match, sizeof match);
    fsc_client_send(client, &clicks, 1, NULL);
    while (!standing.over) {
        FscTask task;
        fsc_client_begin_update(client, false);
        while (fsc_client_next_task(client, &task, sizeof task) == FSC_STATUS_OK) {
            if (task.kind == FSC_TASK_KIND_START) clicks = 0;
            if (task.kind == FSC_TASK_KIND_CHECKSUM) fsc_task_set_checksum(client, clicks);
            clicks = (uint8_t)(clicks + task.command_count);
        }
        if (clicks == match.seats) fsc_client_finish(client, &clicks, 1);
        fsc_client_standing(client, &standing, sizeof standing);
        usleep(16000);
    }
    fsc_client_free(client);
    return clicks != match.seats;
}
