using System;
using System.IO;
using FrameSync;
using FrameSync.Samples;
using static Program;

/// <summary>Checks of the wrapper that need no relay.</summary>
internal static class Wrapper
{
    private static MatchOptions Solo => new MatchOptions("solo", 2) { Tick = TimeSpan.FromMilliseconds(10) };

    public static void CheckAll()
    {
        MistakesThrow();
        OptionsReachTheMatch();
        TheSampleGameReplaysToItsState();
        AGameMayThrowOrDisposeInAStep();
    }

    /// <summary>Plays what the C player recorded, and prints the checksum that it ends with.</summary>
    public static void PlayRecording(string path)
    {
        var replay = new Replay(File.ReadAllBytes(path));
        Require(replay.Flaw == null && replay.EndReason == EndReason.Finished && replay.Match.Seats == 3);
        var game = new Tally();
        using Client client = Client.Play(replay);
        client.SetSpeed(50);
        Until(() => client.Update(game).Frame != null && client.IsOver);
        while (client.TryPollEvent(out ClientEvent news)) Require(news.Kind != EventKind.ReplayDiverged);
        Require(BitConverter.ToUInt64(replay.Result, 0) == game.Checksum());
        Console.WriteLine($"{game.Checksum():x16}");
    }

    private static T Thrown<T>(Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T error)
        {
            return error;
        }
        throw new Exception("nothing was thrown");
    }

    private static void MistakesThrow()
    {
        Require(Thrown<FrameSyncException>(() => Client.Join("nonsense")).Status == Status.BadTicket);
        Require(Thrown<FrameSyncException>(() => new Replay(default)).Status == Status.BadReplay);
        Require(Thrown<FrameSyncException>(() => Client.Offline(new MatchOptions("x", 0))).Message.Contains("seats"));
        Thrown<FrameSyncException>(() => Client.Offline(Solo, new ClientOptions { Link = "pigeon" }));
        Require(Thrown<FrameSyncException>(() => Client.Offline(Solo, new ClientOptions { Paths = "a b c d e".Split(' ') })).Message.Contains("5 paths"));
        Thrown<ArgumentNullException>(() => Client.Join(null));
        Thrown<ArgumentException>(() => Client.Join("a\0b"));
        Thrown<ArgumentOutOfRangeException>(() => Client.Offline(Solo, new ClientOptions { MaxState = -1 }));

        Client client = Client.Offline(Solo);
        Require(Thrown<FrameSyncException>(() => client.Send(new byte[5000])).Status == Status.TooLarge);
        Require(client.GetTicket() == null && client.GetPathStats(0) == null);
        Require(Thrown<FrameSyncException>(() => client.SetPath(0, "any")).Message.Contains("no path 0"));
        NativeObject.DisposeAll();
        Thrown<ObjectDisposedException>(() => client.Update(new Tally()));
        client.Dispose();
    }

    private static void OptionsReachTheMatch()
    {
        var options = new MatchOptions("\u00e9t\u00e9", 100)
        {
            Tick = TimeSpan.FromMilliseconds(50), Multiple = 5, Build = "1.2", Data = "map",
            ChecksumInterval = TimeSpan.FromSeconds(2), SpectatorDelay = TimeSpan.FromSeconds(3),
            MaxPause = TimeSpan.FromSeconds(4), Pauses = 6, LoadTimeout = TimeSpan.FromSeconds(7),
            MinSeats = 8, HostStarts = true,
        };
        using Client client = Client.Offline(options);
        Match match = client.Match;
        Require((match.Id, match.Seats, match.Build, match.Data) == (options.Id, 100, "1.2", "map"));
        Require((match.StepDuration.Milliseconds, match.ChecksumFrames, match.SpectatorDelay.Seconds) == (10, 40, 3));
        Require((match.MaxPause.Seconds, match.Pauses, match.LoadTimeout.Seconds, match.MinSeats) == (4, 6, 7, 8));
        Require(match.HostStarts && match.TickHz == 20);

        using Client exact = Client.Offline(new MatchOptions("exact", 1) { TickHz = 60 });
        Require(exact.Match.TickHz == 60 && exact.Match.Tick.Ticks == 166666);
        Thrown<ArgumentException>(() => Client.Offline(new MatchOptions("x", 1) { Tick = exact.Match.Tick }));
    }

    private static void TheSampleGameReplaysToItsState()
    {
        DotsGame game = new DotsGame(), watched = new DotsGame();
        using Client client = Client.Offline(Solo);
        Require(client.Hold(new byte[] { 1, 255 }));
        Until(() => client.Update(game).Frame != null && game.Now[0] == 4500);
        Require(game.Now[1] == -4500 && client.Finish(default));
        Until(() => client.Update(game).Frame != null && client.IsOver);

        using Client viewer = Client.Play(new Replay(client.GetReplayBytes()));
        Until(() => viewer.Update(watched).Frame != null && viewer.IsOver);
        Require(watched.Checksum() == game.Checksum());
        viewer.Pause();
        viewer.Seek(3);
        Until(() => viewer.Update(watched).Frame == 3);
        Require(watched.Now[0] > 0 && watched.Now[0] < 4500);
    }

    private static void AGameMayThrowOrDisposeInAStep()
    {
        using Client client = Client.Offline(Solo);
        var game = new Unruly();
        game.InStep = () => client.Update(game);
        client.Send(new byte[] { 7 });
        Thrown<InvalidOperationException>(() => Until(() => client.Update(game).Steps < 0));

        game.InStep = client.Dispose;
        client.Send(new byte[] { 8 });
        Until(() => client.Update(game).Steps >= 0 && game.Read == 8);
        Thrown<ObjectDisposedException>(() => client.Pause());
    }

    private sealed class Unruly : IGame
    {
        public Action InStep;
        public byte Read;

        public void Initialize(in MatchStart start) { }

        public void Execute(in Step step)
        {
            foreach (Command command in step.Commands)
            {
                InStep();
                Read = command.Payload[0];
            }
        }
    }
}
