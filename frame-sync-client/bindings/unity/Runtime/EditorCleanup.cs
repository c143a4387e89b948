#if UNITY_EDITOR
using UnityEditor;

namespace FrameSync
{
    /// <summary>Keeps native threads from outliving the scripts that started them.</summary>
    internal static class EditorCleanup
    {
        [InitializeOnLoadMethod]
        private static void Register()
        {
            AssemblyReloadEvents.beforeAssemblyReload += NativeObject.DisposeAll;
            EditorApplication.playModeStateChanged += change =>
            {
                // Not on ExitingPlayMode: OnDestroy has yet to run then, and may use its client.
                if (change == PlayModeStateChange.EnteredEditMode) NativeObject.DisposeAll();
            };
        }
    }
}
#endif
