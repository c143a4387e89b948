// The game of docs/dotnet.md: each player clicks once, and the match ends when all have.
#include <frame_sync.h>

#include <chrono>
#include <iostream>
#include <memory>
#include <thread>

int main(int argc, char **argv) {
    FscClient *client;
    if (fsc_client_join(argc > 1 ? argv[1] : "", nullptr, &client) < 0) {
        std::cerr << fsc_last_error() << '\n';
        return 1;
    }
    std::unique_ptr<FscClient, decltype(&fsc_client_free)> owner(client, fsc_client_free);
    FscMatch match;
    fsc_client_match(client, &match, sizeof match);
    uint8_t clicks = 0;
    fsc_client_send(client, &clicks, 1, nullptr);
    for (;;) {
        FscTask task;
        fsc_client_begin_update(client, false);
        while (fsc_client_next_task(client, &task, sizeof task) == FSC_STATUS_OK) {
            if (task.kind == FSC_TASK_KIND_START) clicks = 0;
            if (task.kind == FSC_TASK_KIND_CHECKSUM) fsc_task_set_checksum(client, clicks);
            clicks = static_cast<uint8_t>(clicks + task.command_count);
        }
        if (clicks == match.seats) fsc_client_finish(client, &clicks, 1);
        FscEvent event;
        while (fsc_client_poll_event(client, &event, sizeof event) == FSC_STATUS_OK) {
            if (event.kind == FSC_EVENT_KIND_FAILED) {
                std::cerr << event.text.data << '\n';
                return 1;
            } else if (event.kind == FSC_EVENT_KIND_ENDED) {
                std::cout << int(clicks) << " clicks\n";
                return 0;
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(16));
    }
}
