using System;
using FrameSync;
using static Program;

/// <summary>Seat 1 of the match with rollback that duel.c plays.</summary>
internal sealed class Duel : IGame, IChecksum, IRollback, IConfirmations
{
    private const int Steps = 300;
    private const ulong Over = 1 << 16;

    private struct Fight
    {
        public ulong Hash;
        public int Changes;
        /// <summary>A byte for each player.</summary>
        public uint Last;
    }

    private readonly Fight[] kept = new Fight[128];
    private Fight fight;
    private long confirmed, undone;

    public void Play(string ticket)
    {
        using Client client = Client.Join(ticket);
        var effects = new int[4];
        Until(() =>
        {
            client.Update(this);
            while (client.TryPollEffect(out Effect effect))
            {
                effects[(int)effect.Kind]++;
                if (effect.Kind == EffectKind.Confirm && effect.Id == Over) client.Finish(BitConverter.GetBytes(fight.Hash));
            }
            return client.IsOver;
        });
        Require(client.Match.TickHz == 60 && undone > 0 && client.Stats.Rollbacks > 0);
        Require(effects[(int)EffectKind.Confirm] == fight.Changes + 1);
        Require(effects[(int)EffectKind.Play] == fight.Changes + 1 + effects[(int)EffectKind.Cancel]);
        Console.WriteLine($"{fight.Hash:x16}");
    }

    public void Initialize(in MatchStart start) => fight = new Fight { Hash = start.Seed };

    public void Execute(in Step step)
    {
        if (step.Number == Steps) step.Emit(Over);
        if (step.Number >= Steps) return;
        foreach (PlayerInput input in step.Inputs)
        {
            Require(input.IsPredicted == (step.IsPredicted && input.Seat != 1));
            int who = input.Seat * 2 + input.Player;
            ulong id = (ulong)(who * 256 + input.Bytes[0]);
            uint change = (uint)((byte)(fight.Last >> 8 * who) ^ input.Bytes[0]);
            fight.Hash = unchecked((fight.Hash ^ id) * 0x100000001b3);
            fight.Last ^= change << 8 * who;
            if (change == 0) continue;
            fight.Changes++;
            step.Emit(id);
        }
    }

    public ulong Checksum() => fight.Hash;

    public void Input(uint frame, in Inputs inputs) => inputs.Push(new[] { (byte)(frame / 5) });

    public void Keep(int slot) => kept[slot] = fight;

    public void Restore(int slot) => fight = kept[slot];

    public void Undo(long step) => undone++;

    public void Confirm(long step) => Require(step == confirmed++);
}
