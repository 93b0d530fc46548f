#include "batch.h"

#include "copy.h"

void fw_pass_as_block(fw_step *step) {
  enum { END, BUFFER_POINTER, BUFFER_SIZE };
  void *extra[] = {(void *)BUFFER_POINTER, step->args, (void *)BUFFER_SIZE, &step->args_bytes, (void *)END};
  memcpy(step->extra, extra, sizeof extra);
}

static int submit(fw_step *s, handle stream) {
  if (s->product.blas) return fw_multiply(&s->product, stream);
  if (!s->function) return copy_memory(s->to, s->dst, s->from, s->src, s->bytes, stream);
  return fw_cuLaunchKernel(s->function, s->grid[0], s->grid[1], s->grid[2], s->block[0], s->block[1], s->block[2],
                           s->shared_bytes, stream, s->params, s->extra[0] ? s->extra : NULL);
}

int fw_queue(fw_step *steps, size_t count, int64_t times, int synced, handle stream) {
  for (; times > 0; times--) {
    for (size_t i = 0; i < count; i++) {
      int code = submit(&steps[i], stream);
      if (!code && synced) code = fw_cuCtxSynchronize();
      if (code) return code;
    }
  }
  return 0;
}

int fw_queue_between(handle start, handle end, fw_step *steps, size_t count, int64_t times, int synced, handle stream) {
  int code = fw_cuEventRecord(start, stream);
  if (!code) code = fw_queue(steps, count, times, synced, stream);
  return code ? code : fw_cuEventRecord(end, stream);
}

static int capture(handle *graph, handle stream, fw_step *steps, size_t count) {
  enum { THREAD_LOCAL = 1 };  // threads that drive other cards may go on allocating
  int code = fw_cuStreamBeginCapture_v2(stream, THREAD_LOCAL);
  if (code) return code;
  for (size_t i = 0; i < count && !code; i++) code = submit(&steps[i], stream);
  int ended = fw_cuStreamEndCapture(stream, graph);
  return code ? code : ended;
}

// The default stream can run a graph but cannot record one, so that takes a stream of its own.
int fw_make_graph(handle *exec, fw_step *steps, size_t count) {
  handle stream, graph = 0;
  int code = fw_cuStreamCreate(&stream, STREAM_NON_BLOCKING);
  if (code) return code;
  code = capture(&graph, stream, steps, count);
  if (!code) code = fw_cuGraphInstantiateWithFlags(exec, graph, 0);
  if (graph) fw_cuGraphDestroy(graph);
  fw_cuStreamDestroy_v2(stream);
  return code;
}

int fw_queue_graph(handle exec, int64_t times, handle stream) {
  int code = 0;
  for (; times > 0 && !code; times--) code = fw_cuGraphLaunch(exec, stream);
  return code;
}
