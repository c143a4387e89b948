/* A game that frees its client in atexit forks a child, which exits. Arguments: TICKET REPLAY. */
#include "tally.h"

#include <sys/wait.h>
#include <unistd.h>

static FscClient *client;

static void free_client(void) {
    fsc_client_leave(client);
    fsc_client_free(client);
}

static void play(Tally *game, uint32_t frames) {
    uint32_t until = tally_update(game, client).frame + frames;
    while (tally_update(game, client).frame < until) {
        REQUIRE(!standing_of(client).over);
        wait_for_display();
    }
}

int main(int argc, char **argv) {
    FscConfig *config;
    Tally game;
    REQUIRE(argc == 3);
    OK(fsc_log_set_level(FSC_LOG_LEVEL_INFO));
    OK(fsc_config_new(&config));
    OK(fsc_config_set_record(config, argv[2]));
    OK(fsc_client_join(argv[1], config, &client));
    fsc_config_free(config);
    atexit(free_client);
    play(&game, 5);

    pid_t child = fork();
    if (child == 0) exit(fsc_client_pause(client) == FSC_STATUS_WRONG_STATE ? 0 : 1);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0);
    play(&game, 15);

    FscLogLine line;
    OK(fsc_log_poll(&line, sizeof line));
    REQUIRE(strstr(line.text.data, "connected to"));
    REQUIRE(llabs((long long)(line.unix_ms / 1000) - time(NULL)) < 150);
    return 0;
}
