/* bcryptprimitives.dll for Wine 8, which lacks the one function that Rust takes random bytes from. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T len) {
    return len <= MAXDWORD && RtlGenRandom(bytes, (ULONG)len);
}
