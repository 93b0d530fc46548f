// A fake libnvidia-ml.so.1. Card k has the UUID GPU-0000000k-0000-0000-0000-000000000000 and draws
// a steady 300 + 100 k watts. Build it with: cc -shared -fPIC -o libnvidia-ml.so.1 fake.c
//
// -DOLD_DRIVER leaves out everything that a driver of the K80's time lacks. In the environment:
//   FAKE_NVML_INIT=CODE     initialisation fails with that code
//   FAKE_NVML_COUNTER=CODE  reading the counter fails with that code
//   FAKE_NVML_NO_POWER=1    no power sensor
//   FAKE_NVML_FALL=MS       the counter starts again from zero at that time
//   FAKE_NVML_LOST=MS       the card is lost from that time
//   FAKE_NVML_FLAKY=N       every Nth read of the counter fails or returns 0
//   FAKE_NVML_PROCESSES=N   the length of the list of compute processes, or minus the code with which asking fails.
//                           FAKE_NVML_GRAPHICS and FAKE_NVML_MPS are the same for the other two lists
//   FAKE_NVML_RELIMIT=MS    the power limit is 450 W from that time
//   FAKE_NVML_SHARE=PCT     the counter holds that share of the card's power
//   FAKE_NVML_DIE=MS        from that time every sensor fails, with FAKE_NVML_DEATH=CODE (999)
//   FAKE_NVML_CAPABILITY=80 the compute capability, times ten. FAKE_NVML_NO_FIELDS=1: no field is supported
//   FAKE_NVML_AFTER=PATH    those times count from when that file first has two lines, and not from the start
//   FAKE_NVML_LIMIT=WATTS, FAKE_NVML_MIG=1, FAKE_NVML_REASONS=BITS, FAKE_NVML_TICK=MS
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { OK = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, LOST = 15, UNKNOWN = 999 };
typedef const int *device;
static const int cards[] = {0, 1, 2, 3};
static const char uuid_format[] = "GPU-%08x-0000-0000-0000-000000000000";
static long origin_ms;

static long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }
static long now_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000 + t.tv_nsec / 1000000 - origin_ms;
}
static int has_two_lines(const char *path) {
  FILE *f = fopen(path, "r");
  int lines = 0;
  for (int c; f && lines < 2 && (c = getc(f)) != EOF;) lines += c == '\n';
  if (f) fclose(f);
  return lines == 2;
}
static int past(const char *name) {
  static long since = -1;
  const char *after = getenv("FAKE_NVML_AFTER");
  if (since < 0 && (!after || has_two_lines(after))) since = after ? now_ms() : 0;
  return getenv(name) && since >= 0 && now_ms() - since >= setting(name, 0);
}
static int health(void) { return past("FAKE_NVML_DIE") ? setting("FAKE_NVML_DEATH", UNKNOWN) : OK; }
static unsigned watts(device d) { return 300 + 100 * *d; }

int nvmlInit_v2(void) { origin_ms += now_ms(); return setting("FAKE_NVML_INIT", OK); }
int nvmlShutdown(void) { return OK; }
const char *nvmlErrorString(int code) { return "fake error"; }
int nvmlSystemGetDriverVersion(char *s, unsigned n) { snprintf(s, n, "580.00"); return OK; }
int nvmlDeviceGetName(device d, char *s, unsigned n) { snprintf(s, n, "Fake GPU"); return OK; }
int nvmlDeviceGetUUID(device d, char *s, unsigned n) { snprintf(s, n, uuid_format, *d); return OK; }
int nvmlDeviceGetHandleByUUID(const char *uuid, device *d) {
  unsigned k;
  if (sscanf(uuid, uuid_format, &k) != 1 || k > 3) return NOT_FOUND;
  *d = &cards[k];
  return OK;
}
int nvmlDeviceGetTemperature(device d, int sensor, unsigned *c) { *c = 45; return OK; }
int nvmlDeviceGetClockInfo(device d, int kind, unsigned *mhz) { *mhz = kind == 2 ? 2619 : 1980; return OK; }
int nvmlDeviceGetCurrentClocksThrottleReasons(device d, unsigned long long *bits) {
  *bits = setting("FAKE_NVML_REASONS", 0);
  return OK;
}
int nvmlDeviceGetPowerUsage(device d, unsigned *mw) {
  *mw = 1000 * watts(d);
  return past("FAKE_NVML_LOST") ? LOST : getenv("FAKE_NVML_NO_POWER") ? NOT_SUPPORTED : health();
}

#ifndef OLD_DRIVER
int nvmlDeviceGetCount_v2(unsigned *n) { *n = 4; return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned k, device *d) { *d = &cards[k]; return OK; }
int nvmlDeviceGetCudaComputeCapability(device d, int *major, int *minor) {
  *major = setting("FAKE_NVML_CAPABILITY", 90) / 10, *minor = setting("FAKE_NVML_CAPABILITY", 90) % 10;
  return OK;
}
int nvmlDeviceGetVbiosVersion(device d, char *s, unsigned n) { return NOT_SUPPORTED; }
int nvmlDeviceGetEnforcedPowerLimit(device d, unsigned *mw) {
  *mw = 1000 * (past("FAKE_NVML_RELIMIT") ? 450 : setting("FAKE_NVML_LIMIT", 700));
  return OK;
}
int nvmlDeviceGetEccMode(device d, int *now, int *next) { *now = *next = 1; return OK; }
int nvmlDeviceGetMigMode(device d, unsigned *now, unsigned *next) { *now = *next = setting("FAKE_NVML_MIG", 0); return OK; }
int nvmlDeviceGetCurrentClocksEventReasons(device d, unsigned long long *bits) {
  return nvmlDeviceGetCurrentClocksThrottleReasons(d, bits);
}

static int list_processes(const char *name, long usual, unsigned *n, void *list, size_t entry_bytes) {
  long count = setting(name, usual), room = *n;
  if (count < 0) return -count;
  *n = count;
  if (count > room) return TOO_SMALL;
  memset(list, 0xff, room * entry_bytes);
  return OK;
}
// Like drivers 535.43 to 535.86, _v3 writes entries of 32 bytes where the header has 24.
#define LIST(kind, version, name, usual, entry_bytes) \
  int nvmlDeviceGet##kind##RunningProcesses_##version(device d, unsigned *n, void *list) { \
    return list_processes(name, usual, n, list, entry_bytes); \
  }
LIST(Compute, v3, "FAKE_NVML_PROCESSES", 1, 32)
LIST(Graphics, v2, "FAKE_NVML_GRAPHICS", 0, 24)
LIST(MPSCompute, v3, "FAKE_NVML_MPS", 0, 32)

int nvmlDeviceGetTotalEnergyConsumption(device d, unsigned long long *mj) {
  static long reads;
  long tick = setting("FAKE_NVML_TICK", 100), flaky = setting("FAKE_NVML_FLAKY", 0);
  *mj = (now_ms() / tick * tick + (past("FAKE_NVML_FALL") ? 0 : 1000000)) * watts(d) * setting("FAKE_NVML_SHARE", 100) / 100;
  if (flaky && ++reads % flaky == 0) {
    *mj = 0;
    return reads / flaky % 2 ? UNKNOWN : OK;
  }
  return getenv("FAKE_NVML_NO_POWER") ? NOT_SUPPORTED : setting("FAKE_NVML_COUNTER", health());
}

// A sample every 20 ms, stamped with the time of day unless FAKE_NVML_SINCE_BOOT is set.
// The driver keeps 120, and without room says only how many.
struct sample { unsigned long long time_us, value; };
int nvmlDeviceGetSamples(device d, int kind, unsigned long long seen_us, int *type, unsigned *n, struct sample *s) {
  struct timespec t;
  clock_gettime(getenv("FAKE_NVML_SINCE_BOOT") ? CLOCK_MONOTONIC : CLOCK_REALTIME, &t);
  unsigned long long last_us = (t.tv_sec * 1000000ull + t.tv_nsec / 1000) / 20000 * 20000;
  unsigned room = *n;
  if (kind != 0 || getenv("FAKE_NVML_NO_POWER")) return NOT_SUPPORTED;
  *type = 1;
  *n = s ? 0 : 120;
  for (unsigned long long at = last_us - 119 * 20000; s && at <= last_us && *n < room; at += 20000)
    if (at > seen_us) s[(*n)++] = (struct sample){at, 0xdeadbeef00000000 | 1000 * watts(d)};
  return *n ? health() : NOT_FOUND;
}

// Memory power is unsupported and holds rubbish; memory temperature succeeds and reads 0.
struct field { unsigned id, scope; long long time, latency; unsigned type, code; unsigned long long value; };
int nvmlDeviceGetFieldValues(device d, int n, struct field *f) {
  for (; n--; f++) {
    f->type = 1;
    f->code = f->id == 185 || (f->id == 186 && getenv("FAKE_NVML_NO_POWER")) ? NOT_SUPPORTED : OK;
    f->value = 0xdeadbeef00000000 | (f->id == 82 ? 0 : 1000 * watts(d));
  }
  return getenv("FAKE_NVML_NO_FIELDS") ? NOT_SUPPORTED : health();
}
#endif
