using FrameSync;
using static Program;

/// <summary>What fallback.c does, from C#.</summary>
internal static class Fallback
{
    public static void Play(string ticket)
    {
        using Client client = Client.Join(ticket, new ClientOptions { Paths = new[] { "none" } });
        var game = new Tally();
        PlayUntil(client, game, Carrier.WebSocket);
        Require(client.GetPathStats(1)?.Carrier == Carrier.WebSocket);
        client.SetPath(0, "any");
        PlayUntil(client, game, Carrier.Udp);
    }

    private static void PlayUntil(Client client, Tally game, Carrier carrier)
    {
        long since = client.Stats.Steps;
        Until(() =>
        {
            client.Update(game);
            Require(!client.IsOver);
            if (client.Stats.Carrier != carrier) since = client.Stats.Steps;
            return client.Stats.Steps >= since + 20;
        });
    }
}
