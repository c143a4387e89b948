using System;
using System.Collections.Generic;
using FrameSync;
using static Program;

/// <summary>Hosts the game that lan.c joins. Run it only in a network namespace of its own.</summary>
internal static class Lan
{
    public static void Host()
    {
        int threads = Threads().Length;
        NativeLog.SetLevel(LogLevel.Debug);
        var host = new LanHost("tally", "Zo\u00eb's game", "starting");
        var browser = new LanBrowser("tally");
        Until(() => browser.GetGames().Exists(found => found.Name == "Zo\u00eb's game" && found.Info == "starting"));

        Client client = Client.JoinOpen(host.Address, new MatchOptions("room", 2), "C#");
        host.SetInfo("waiting");
        var game = new Tally();
        var roster = new List<SeatLink>();
        Until(() =>
        {
            bool started = client.Update(game).Frame != null;
            client.GetRoster(roster);
            return started && roster.Exists(link => link.State == SeatState.Gone);
        });
        Require(NativeLog.TryPoll(out LogLevel level, out string line) && level <= LogLevel.Debug && line != "");

        // Nothing has been disposed, as when a script forgets to and the editor leaves play mode.
        int running = Threads().Length;
        NativeObject.DisposeAll();
        Until(() => Threads().Length <= threads);
        Console.WriteLine($"disposing a host, a browser and a client ended all {running - threads} of their threads");
    }
}
