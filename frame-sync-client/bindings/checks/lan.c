/* Finds the game that Lan.cs hosts, and joins it. Run it only in a network namespace of its own. */
#include "tally.h"

int main(void) {
    FscBrowser *browser;
    FscLanGame found;
    OK(fsc_browser_new("tally", &browser));
    while (fsc_browser_game(browser, 0, &found, sizeof found) == FSC_STATUS_EMPTY ||
           strcmp(found.info.data, "waiting") != 0) {
        wait_for_display();
    }
    REQUIRE(strcmp(found.name.data, "Zo\xc3\xab's game") == 0);
    printf("found %s at %s\n", found.name.data, found.address.data);

    FscParams *params;
    FscConfig *config;
    FscClient *client;
    OK(fsc_config_new(&config));
    OK(fsc_config_set_connect_timeout(config, 60000));
    OK(fsc_params_new("room", 2, &params));
    OK(fsc_client_join_open(found.address.data, params, "C", config, &client));
    fsc_config_free(config);
    fsc_params_free(params);
    fsc_browser_free(browser);

    Tally game;
    while (tally_update(&game, client).frame < 10) {
        FscEvent event;
        while (fsc_client_poll_event(client, &event, sizeof event) == FSC_STATUS_OK) {
            if (event.text.len > 0) fprintf(stderr, "%s\n", event.text.data);
        }
        REQUIRE(!standing_of(client).over);
        wait_for_display();
    }
    OK(fsc_client_leave(client));
    while (!standing_of(client).over) wait_for_display();
    fsc_client_free(client);
    return 0;
}
