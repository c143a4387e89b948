using System;
using System.IO;
using System.Runtime.InteropServices;
using FrameSync;

/// <summary>The game that tally.h describes.</summary>
internal sealed class Tally : IGame, IChecksum, ISnapshots
{
    public const int LastStep = 600;

    // The hash, and then each seat's score.
    private readonly ulong[] state = new ulong[4];

    /// <summary>The step in which it goes wrong, once.</summary>
    public long FaultyStep = -1;

    public long ConfirmedStep = -1;
    public bool Paused;

    public void Initialize(in MatchStart start)
    {
        Array.Clear(state, 0, state.Length);
        state[0] = Fold(start.Seed, (ulong)start.Match.Tick.TotalMilliseconds);
        foreach (Player player in start.Players) Mix(player.Seat, player.Data);
    }

    public void Execute(in Step step)
    {
        if (!step.IsPredicted) ConfirmedStep = step.Number;
        if (step.Number >= LastStep) return;
        if (!step.IsPredicted && step.Number == FaultyStep) (state[2], FaultyStep) = (state[2] + 1, -1);
        state[0] = Fold(state[0], (ulong)step.Number);
        foreach (StepEvent news in step.Events)
        {
            if (news.Kind != StepEventKind.Paused) continue;
            state[1 + news.Seat] += 1000;
            Paused = true;
        }
        foreach (Command command in step.Commands) Mix(command.Seat, command.Payload);
        foreach (int seat in step.Present)
        {
            if (step.Held(seat).Length == 1) state[1 + seat] += step.Held(seat)[0];
        }
    }

    public ulong Checksum() => Fold(Fold(Fold(state[0], state[1]), state[2]), state[3]);

    public void Save(Stream output) => output.Write(MemoryMarshal.AsBytes(state.AsSpan()));

    public bool Load(ReadOnlySpan<byte> saved) =>
        saved.Length == 32 && saved.TryCopyTo(MemoryMarshal.AsBytes(state.AsSpan()));

    private static ulong Fold(ulong mix, ulong value) => unchecked((mix ^ value) * 0x100000001b3);

    private void Mix(int seat, ReadOnlySpan<byte> bytes)
    {
        state[0] = Fold(state[0], (ulong)seat);
        foreach (byte value in bytes) state[0] = Fold(state[0], value);
    }
}
