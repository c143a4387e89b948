using FrameSync;
using UnityEngine;

public sealed class Clicks : IGame, IChecksum
{
    public int[] Scores = new int[0];

    // Called again whenever the match has to be rerun, so it resets everything.
    public void Initialize(in MatchStart start) => Scores = new int[start.Match.Seats];

    // Called every 33 ms of game time.
    public void Execute(in Step step)
    {
        foreach (Command command in step.Commands) Scores[command.Seat]++;
    }

    public ulong Checksum()
    {
        ulong hash = 0;
        foreach (int score in Scores) hash = hash * 1000003 + (ulong)score;
        return hash;
    }
}

public sealed class ClicksMatch : MonoBehaviour
{
    public string ticket = "";
    private readonly Clicks game = new Clicks();
    private Client client;

    private void Start() =>
        client = ticket == "" ? Client.Offline(new MatchOptions("solo", 1)) : Client.Join(ticket);

    private void Update()
    {
        if (Input.GetKeyDown(KeyCode.Space)) client.Send(stackalloc byte[] { 1 });
        client.Update(game); // runs 0, 1 or more steps
        while (client.TryPollEvent(out ClientEvent news))
        {
            if (news.Kind == EventKind.Failed) Debug.LogError(news.Text);
        }
    }

    private void OnGUI() => GUILayout.Label($"{client.State}: {string.Join(" ", game.Scores)}");

    private void OnDestroy() => client?.Dispose();
}
