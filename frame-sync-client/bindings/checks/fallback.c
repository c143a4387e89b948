/* A game with no way for UDP plays over WebSocket, and moves to UDP once it has one. Argument: TICKET. */
#include "tally.h"

static void play_until(FscClient *client, Tally *game, FscCarrier carrier) {
    uint32_t since = tally_update(game, client).frame;
    for (;;) {
        uint32_t frame = tally_update(game, client).frame;
        FscStats stats;
        OK(fsc_client_stats(client, &stats, sizeof stats));
        REQUIRE(!standing_of(client).over);
        if (stats.carrier != carrier) since = frame;
        if (frame >= since + 10) return;
        wait_for_display();
    }
}

int main(int argc, char **argv) {
    FscConfig *config;
    FscClient *client;
    FscPathStats path;
    Tally game;
    REQUIRE(argc == 2);
    OK(fsc_config_new(&config));
    OK(fsc_config_add_path(config, "none"));
    OK(fsc_client_join(argv[1], config, &client));
    fsc_config_free(config);
    play_until(client, &game, FSC_CARRIER_WEB_SOCKET);
    OK(fsc_client_path_stats(client, 1, &path, sizeof path));
    REQUIRE(path.carrier == FSC_CARRIER_WEB_SOCKET && path.state == FSC_PATH_STATE_ACTIVE);
    OK(fsc_client_set_path(client, 0, "any"));
    play_until(client, &game, FSC_CARRIER_UDP);
    fsc_client_free(client);
    return 0;
}
