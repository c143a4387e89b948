using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using FrameSync;
using static Program;

/// <summary>Seat 1 of the match. It predicts, is desynced, and counts what its loop allocates.</summary>
internal sealed class MatchPlayer
{
    private readonly Tally game = new Tally { FaultyStep = 60 };
    private readonly List<SeatLink> roster = new List<SeatLink>(3);
    private readonly byte[] greeting = { (byte)'h', (byte)'e', (byte)'l', (byte)'l', (byte)'o' };
    private Client client;
    private int sent, executed, predicted, unconfirmed;
    private bool blamed, repaired, resumed, finished, agreed;

    public void Play(string ticket)
    {
        int threads = Threads().Length;
        client = Client.Join(ticket, new ClientOptions { ManualReady = true, Prediction = true });
        Require(client.Ready(new[] { (byte)'C', (byte)'#' }) && client.GetTicket() == ticket);
        Require(Threads().Length > threads);

        Until(() => RunFrame() || repaired);
        Require(repaired && blamed);
        MeasureAllocation();
        Until(RunFrame);
        ReadEvents();

        Require(agreed && client.State == State.Ended && client.Send(greeting) == null);
        Require(sent > 100 && executed == sent && predicted > 0 && unconfirmed > 0 && resumed);
        client.Dispose();
        Until(() => Threads().Length <= threads);
        Console.WriteLine($"{game.Checksum():x16}");
    }

    private void MeasureAllocation()
    {
        int frames = 0;
        long steps = client.Stats.Steps, before = GC.GetAllocatedBytesForCurrentThread();
        for (; game.ConfirmedStep < Tally.LastStep - 30 && !RunFrame(); frames++) Thread.Sleep(16);
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        steps = client.Stats.Steps - steps;
        Console.Error.WriteLine($"allocated {allocated} managed bytes in {frames} display frames ({steps} steps)");
        Require(allocated == 0 && frames >= 100);

        // The counter must be one that would have shown a single small object.
        before = GC.GetAllocatedBytesForCurrentThread();
        GC.KeepAlive(new byte[1]);
        Require(GC.GetAllocatedBytesForCurrentThread() > before);
    }

    /// <summary>All that a game might do in a frame of the display. Tells whether the match is over.</summary>
    private bool RunFrame()
    {
        Progress progress = client.Update(game);
        predicted += progress.PredictedSteps;
        if (progress.Steps > 0 && !finished) Act();
        if (client.TryGetUnconfirmed(0, out _, out ReadOnlySpan<byte> payload) && payload[0] == '#') unconfirmed++;
        client.GetRoster(roster);
        Require(roster.Count <= 3 && client.Seat == 1 && client.Match.Seats == 3 && client.Stats.LossIn <= 1);
        ReadEvents();
        return client.IsOver;
    }

    private void Act()
    {
        if (game.ConfirmedStep >= Tally.LastStep)
        {
            // The state stands still by now, so the predicted one is the confirmed one.
            Require(client.Finish(BitConverter.GetBytes(game.Checksum())) && roster.Count == 3);
            finished = true;
            return;
        }
        if (game.Paused && !resumed) resumed = client.Resume();
        Span<byte> order = stackalloc byte[] { (byte)'#', (byte)sent++ };
        Require((sent % 8 == 0 ? client.SendAt(client.LandingFrame.Value, order) : client.Send(order)) != null);
        Require(client.Hold(order.Slice(1)));
        if (sent % 32 == 0) Require(client.SendSide(greeting, default(SeatSet).With(0)));
    }

    private void ReadEvents()
    {
        while (client.TryPollEvent(out ClientEvent news))
        {
            switch (news.Kind)
            {
                case EventKind.Command:
                    Require(news.CommandOutcome == CommandOutcome.Executed && news.Frame != null);
                    executed++;
                    break;
                case EventKind.Verdict:
                    blamed |= news.Verdict == VerdictKind.Diverged && news.Seats.Equals(default(SeatSet).With(1));
                    break;
                case EventKind.Repaired:
                    Require(!repaired && news.Frame != null);
                    Console.Error.WriteLine($"repaired from a snapshot of frame {news.Frame}");
                    repaired = true;
                    break;
                case EventKind.Ended:
                    agreed = news.Outcome == OutcomeKind.Agreed && news.Seats.Count == 0 &&
                        news.Data.ToArray().SequenceEqual(BitConverter.GetBytes(game.Checksum()));
                    break;
                case EventKind.Failed:
                    throw new Exception(news.Text);
            }
        }
    }
}
