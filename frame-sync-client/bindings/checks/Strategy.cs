using System;
using System.IO;
using FrameSync;
using static Program;

/// <summary>What strategy.c does, from C#.</summary>
internal static class Strategy
{
    private const long FaultyStep = 21;

    public static void CheckAll()
    {
        var (replay, save) = Play(null, new Game());
        Require(Client.CheckDeterminism(replay, () => new Game()) == null);
        Expect(Client.CheckDeterminism(replay, () => new Game { ReadsClock = true }), FindingKind.Runs, FaultyStep);
        Expect(Client.CheckDeterminism(replay, () => new Game { ForgetsField = true }), FindingKind.Restore, FaultyStep);
        Expect(Client.Verify(replay, new Game { ReadsClock = true }), FindingKind.Checksum, 0);

        Game played = new Game(), verified = new Game();
        var (later, second) = Play(save, played);
        Require(second.Steps >= save.Steps + 35 && later.Match.Save == save.Id && save.Seats.Contains(0));
        Require(Client.Verify(later, verified) == null && verified.Checksum() == played.Checksum());
        try
        {
            Client.Offline(new MatchOptions("strategy", 1), new ClientOptions { SavedGame = save, Build = "2" });
            Require(false);
        }
        catch (FrameSyncException refusal)
        {
            Require(refusal.Status == Status.BadSave && refusal.Message.Contains("build \"2\""));
        }
    }

    private static void Expect(Finding finding, FindingKind kind, long step)
    {
        Console.WriteLine($"C#: {finding}");
        Require(finding.Kind == kind && finding.Step == step);
    }

    private static (Replay, SavedGame) Play(SavedGame from, Game game)
    {
        var options = new ClientOptions { SavedGame = from, Build = "1" };
        using Client client = Client.Offline(new MatchOptions("strategy", 1), options);
        SavedGame save = null;
        client.RequestSpeed(400);
        Until(() =>
        {
            client.Update(game);
            while (client.TryPollEvent(out ClientEvent news))
            {
                if (news.Kind == EventKind.Saved) save = new SavedGame(news.Data.Span);
            }
            if (client.Stats.Steps >= 35 && save == null) client.Save();
            if (client.Stats.Steps >= 70 && save != null) client.Finish(default);
            return client.IsOver;
        });
        Require(client.Tempo.Speed == 400 && !client.Tempo.IsPaused);
        return (new Replay(client.GetReplayBytes()), save);
    }

    private sealed class Game : IGame, IChecksum, ISnapshots
    {
        public bool ReadsClock, ForgetsField;
        private ulong count;
        private byte rage;

        public void Initialize(in MatchStart start) => (count, rage) = (0, 0);

        public void Execute(in Step step)
        {
            count += 1UL + rage;
            rage = (byte)(step.Number >= FaultyStep ? 1 : 0);
            if (ReadsClock && step.Number >= FaultyStep) count += (ulong)DateTimeOffset.UtcNow.ToUnixTimeSeconds();
        }

        public ulong Checksum() => count;

        public void Save(Stream output)
        {
            output.Write(BitConverter.GetBytes(count), 0, 8);
            if (!ForgetsField) output.WriteByte(rage);
        }

        public bool Load(ReadOnlySpan<byte> state)
        {
            count = BitConverter.ToUInt64(state.ToArray(), 0);
            if (!ForgetsField) rage = state[8];
            return true;
        }
    }
}
