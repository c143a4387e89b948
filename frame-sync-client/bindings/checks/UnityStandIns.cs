// The few names of Unity that the package and its sample use, so that both can be compiled without it.
// This finds mistakes in our code, and says nothing about Unity's.
using System;

#pragma warning disable 67

namespace UnityEngine
{
    public enum KeyCode { Space }
    public enum PrimitiveType { Sphere }
    public enum EventType { Layout }
    public class MonoBehaviour { }
    public class GUILayoutOption { }
    public class Transform { public Vector3 position; }
    public class Event { public static Event current; public EventType type; }
    public static class SystemInfo { public static string deviceName; }
    public static class Debug { public static void LogError(object message) { } }

    public struct Vector3
    {
        public Vector3(float x, float y, float z) { }
        public static Vector3 Lerp(Vector3 a, Vector3 b, float t) => default;
    }

    public class GameObject
    {
        public Transform transform;
        public static GameObject CreatePrimitive(PrimitiveType type) => null;
    }

    public static class Input
    {
        public static float GetAxisRaw(string axisName) => 0;
        public static bool GetKeyDown(KeyCode key) => false;
    }

    public static class GUILayout
    {
        public static void Label(string text) { }
        public static bool Button(string text) => false;
        public static string TextField(string text, params GUILayoutOption[] options) => text;
        public static GUILayoutOption Width(float width) => null;
    }
}

namespace UnityEditor
{
    public enum PlayModeStateChange { EnteredEditMode }
    public class InitializeOnLoadMethodAttribute : Attribute { }
    public static class EditorApplication { public static event Action<PlayModeStateChange> playModeStateChanged; }

    public static class AssemblyReloadEvents
    {
        public delegate void AssemblyReloadCallback();
        public static event AssemblyReloadCallback beforeAssemblyReload;
    }
}
