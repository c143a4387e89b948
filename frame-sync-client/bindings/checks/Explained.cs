using FrameSync;
using static Program;

/// <summary>A game that describes its state. Seat 1's gold goes wrong in frame 20.</summary>
internal sealed class Explained : IGame, IChecksum, IDescription
{
    private long steps, gold;
    private bool cheats;

    public void Play(string ticket, string folder)
    {
        using Client client = Client.Join(ticket, new ClientOptions { DumpDirectory = folder });
        cheats = client.Seat == 1;
        Until(() =>
        {
            client.Update(this);
            return client.TryPollEvent(out ClientEvent news) && news.Kind == EventKind.Dumped;
        });
    }

    public void Initialize(in MatchStart start) => (steps, gold) = (0, 0);

    public void Execute(in Step step)
    {
        steps++;
        if (cheats && step.Number == 40) gold = 7;
    }

    public ulong Checksum() => (ulong)(steps * 1000 + gold);

    public string Describe() => $"{{\"steps\":{steps},\"Åsa\":{{\"gold\":{gold}}}}}";
}
