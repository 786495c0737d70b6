/* A stand-in for libnvidia-ml, for the real pynvml to drive. Each answer is a file,
   $FAKE_NVML/CARD/NAME, read at every call; a missing file is a missing sensor. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9 };
typedef unsigned long long wide;
typedef struct { unsigned pid; wide bytes; unsigned instance, compute_instance; } process;
typedef struct { unsigned pid; wide at; unsigned cores, memory, encoder, decoder; } usage;

static FILE *answer(intptr_t card, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%ld/%s", getenv("FAKE_NVML"), (long)card - 1, name);
    return fopen(path, "r");
}

static int text(intptr_t card, const char *name, char *out, unsigned size) {
    FILE *file = answer(card, name);
    if (!file) return NOT_SUPPORTED;
    out[fread(out, 1, size - 1, file)] = 0;
    fclose(file);
    return OK;
}

static int big(intptr_t card, const char *name, wide *out) {
    char digits[32];
    if (text(card, name, digits, sizeof digits)) return NOT_SUPPORTED;
    *out = strtoull(digits, NULL, 10);
    return OK;
}

static int small(intptr_t card, const char *name, unsigned *out) {
    wide value = 0;
    int status = big(card, name, &value);
    *out = value;
    return status;
}

static int processes(intptr_t card, const char *name, unsigned *count, process *out) {
    FILE *file = answer(card, name);
    process one = {0};
    unsigned found = 0;
    if (!file) return NOT_SUPPORTED;
    for (; fscanf(file, "%u %llu", &one.pid, &one.bytes) == 2; found++)
        if (found < *count) out[found] = one;
    fclose(file);
    int status = found > *count ? INSUFFICIENT_SIZE : OK;
    *count = found;
    return status;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    char uuid[96];
    for (*count = 0; !text(*count + 1, "uuid", uuid, sizeof uuid);) ++*count;
    return OK;
}
int nvmlInitWithFlags(unsigned flags) {
    char driver[80];
    return text(1, "driver", driver, sizeof driver) ? DRIVER_NOT_LOADED : OK;
}
int nvmlSystemGetDriverVersion(char *out, unsigned size) { return text(1, "driver", out, size); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *card) { *card = index + 1; return OK; }
int nvmlDeviceGetName(intptr_t card, char *out, unsigned size) { return text(card, "name", out, size); }
int nvmlDeviceGetUUID(intptr_t card, char *out, unsigned size) { return text(card, "uuid", out, size); }
int nvmlDeviceGetPciInfo_v3(intptr_t card, char *info) { return text(card, "address", info + 36, 32); }
int nvmlDeviceGetMemoryInfo(intptr_t card, wide *memory) {
    return big(card, "memory_bytes", memory) ? NOT_SUPPORTED : big(card, "used_bytes", memory + 2);
}
int nvmlDeviceGetClockInfo(intptr_t card, unsigned clock, unsigned *out) {
    return small(card, clock == 2 ? "memory_mhz" : "core_mhz", out);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(intptr_t card, unsigned *count, process *out) {
    return processes(card, "graphics", count, out);
}
int nvmlDeviceGetProcessUtilization(intptr_t card, usage *out, unsigned *count, wide since) {
    process users[16];
    unsigned room = *count;
    *count = 16;
    if (processes(card, "percent_by_process", count, users)) return NOT_SUPPORTED;
    if (!*count) return NOT_FOUND;
    if (!out || room < *count) return INSUFFICIENT_SIZE;
    for (unsigned n = 0; n < *count; n++) out[n] = (usage){users[n].pid, since, users[n].bytes};
    return OK;
}

#define NUMBER(call, name) int call(intptr_t card, unsigned *out) { return small(card, name, out); }
NUMBER(nvmlDeviceGetPowerUsage, "watts")
NUMBER(nvmlDeviceGetUtilizationRates, "busy_percent")
NUMBER(nvmlDeviceGetEnforcedPowerLimit, "power_limit_w")
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, "default_power_limit_w")
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, "pcie_generation")
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, "pcie_width")

#ifdef OLD_DRIVER
int nvmlDeviceGetTemperature(intptr_t card, unsigned sensor, unsigned *out) {
    return small(card, "temperature_c", out);
}
#define nvmlDeviceGetCurrentClocksEventReasons nvmlDeviceGetCurrentClocksThrottleReasons
#define nvmlDeviceGetComputeRunningProcesses_v3 nvmlDeviceGetComputeRunningProcesses_v2
#else
int nvmlDeviceGetTemperatureV(intptr_t card, unsigned *reply) {
    return small(card, "temperature_c", reply + 2);
}
#endif
int nvmlDeviceGetCurrentClocksEventReasons(intptr_t card, wide *out) { return big(card, "throttle", out); }
int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t card, unsigned *count, process *out) {
    return processes(card, "holds", count, out);
}
