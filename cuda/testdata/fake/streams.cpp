// Streams, graphs and events.
#include <ctime>

#include "fake.h"

unsigned long long host_nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

int submit(Stream *stream, Work work) {
  NEED_CONTEXT;
  if (stream && stream->recording) {
    stream->recording->push_back(work);
  } else {
    work();
  }
  return SUCCESS;
}

template <class T> static int create(T **object, T value) {
  NEED_CONTEXT;
  return *object = new T(value), SUCCESS;
}

template <class T> static int destroy(T *object) {
  delete object;
  NEED_CONTEXT;
  return object ? SUCCESS : INVALID_HANDLE;
}

API(cuStreamCreate, Stream **stream, unsigned) { return create(stream, {}); }
API(cuStreamDestroy_v2, Stream *stream) { return destroy(stream); }

API(cuStreamSynchronize, Stream *) {
  NEED_CONTEXT;
  return SUCCESS;
}

API(cuLaunchHostFunc, Stream *stream, void (*function)(void *), void *data) {
  return submit(stream, [=] { function(data); });
}

API(cuStreamBeginCapture_v2, Stream *stream, int) { return stream ? create(&stream->recording, {}) : CAPTURE_UNSUPPORTED; }

API(cuStreamEndCapture, Stream *stream, Graph **graph) {
  *graph = stream->recording;
  stream->recording = nullptr;
  return SUCCESS;
}

API(cuGraphInstantiateWithFlags, Graph **exec, Graph *graph, unsigned long long) { return create(exec, *graph); }
API(cuGraphDestroy, Graph *graph) { return destroy(graph); }
API(cuGraphExecDestroy, Graph *exec) { return destroy(exec); }

API(cuGraphLaunch, Graph *exec, Stream *stream) {
  for (Work &work : *exec) {
    if (int code = submit(stream, work)) return code;
  }
  return SUCCESS;
}

struct Event { unsigned long long nanoseconds; bool timed; };

API(cuEventCreate, Event **event, unsigned flags) {
  enum { DISABLE_TIMING = 2 };
  return create(event, {0, !(flags & DISABLE_TIMING)});
}

API(cuEventDestroy_v2, Event *event) { return destroy(event); }

API(cuEventRecord, Event *event, Stream *stream) {
  return event ? submit(stream, [=] { event->nanoseconds = host_nanoseconds(); }) : INVALID_HANDLE;
}

API(cuEventSynchronize, Event *event) {
  NEED_CONTEXT;
  return event ? SUCCESS : INVALID_HANDLE;
}

API(cuEventElapsedTime, float *ms, Event *start, Event *end) {
  NEED_CONTEXT;
  for (Event *event : {start, end}) {
    if (!event || !event->timed || !event->nanoseconds) return INVALID_HANDLE;
  }
  return *ms = (long long)(end->nanoseconds - start->nanoseconds) / 1e6, SUCCESS;
}
