/* The tree of sampled stacks, in the file "frames". Any thread may add to it, without a lock. */
#include "survey.h"

#include <sys/mman.h>

/* Past ROOM_FOR_PATHS only leaves are added, so that self times stay right. */
enum { MOST_NODES = 500000, ROOM_FOR_PATHS = 400000, SLOT_BITS = 20, FIRST_SLOT_BITS = 13 };

/* collect/survey.py reads this. */
static struct tree {
  uint64_t count;
  struct node {
    frame_t frame;
    node_t parent;
    uint32_t thread;
    int64_t samples, cpu, elapsed, faults;
  } nodes[MOST_NODES];
} * tree;

static node_t *slots;

bool tree_start(void) {
  if (tree)
    munmap(tree, sizeof *tree);
  if (slots)
    munmap(slots, sizeof *slots << SLOT_BITS);
  tree = agent_map_file("frames", sizeof *tree, NULL);
  slots = agent_map_memory(sizeof *slots << SLOT_BITS);
  return tree && slots;
}

static node_t child(node_t parent, frame_t frame, uint32_t thread, uint32_t room) {
  uint64_t hash = (frame * 0x9e3779b97f4a7c15 + ((uint64_t)thread << 32 | parent)) * 0xbf58476d1ce4e5b9;
  node_t added = 0;
  /* The first probe stays within a few pages, which are then all that a small profile touches. */
  uint32_t slot = hash >> (64 - FIRST_SLOT_BITS);
  for (uint32_t later = hash >> 20;; slot = later++ % (1 << SLOT_BITS)) {
    node_t found = __atomic_load_n(&slots[slot], __ATOMIC_ACQUIRE);
    if (!found) {
      if (!added) {
        if (tree->count >= room || (added = __atomic_add_fetch(&tree->count, 1, __ATOMIC_RELAXED)) > MOST_NODES)
          return 0;
        tree->nodes[added - 1] = (struct node){.frame = frame, .parent = parent, .thread = thread};
      }
      if (__atomic_compare_exchange_n(&slots[slot], &found, added, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return added;
    }
    const struct node *node = &tree->nodes[found - 1];
    if (node->frame == frame && node->parent == parent && node->thread == thread)
      return found;
  }
}

/* Recursion would give each sample a path of its own. A cycle is cut out once all its frames are further out on the
   path anyway, which keeps every frame and every pair of caller and callee. Returns where the path now starts. */
static int fold_recursion(frame_t *frames, bool *repeated, int count) {
  int top = count;
  for (int next = count - 1; next > 0; next--) {
    int same = top;
    bool cuttable = true;
    for (; same < count && frames[same] != frames[next]; same++)
      cuttable &= repeated[same];
    if (same < count && cuttable) {
      top = same;
    } else {
      frames[--top] = frames[next];
      repeated[top] = same < count;
    }
  }
  frames[--top] = frames[0];
  return top;
}

node_t tree_add(struct thread *thread, int count, node_t parent, uint32_t thread_number) {
  if (!count)
    return parent;
  int leaf = fold_recursion(thread->frames, thread->repeated, count);
  for (int at = count - 1; at > leaf; at--) {
    node_t node = child(parent, thread->frames[at], thread_number, ROOM_FOR_PATHS);
    if (!node)
      break;
    parent = node;
  }
  node_t node = child(parent, thread->frames[leaf], thread_number, MOST_NODES);
  return node ? node : parent;
}

void tree_charge(node_t node, int samples, int64_t cpu, int64_t elapsed, int64_t faults) {
  if (!node)
    return;
  __atomic_add_fetch(&tree->nodes[node - 1].samples, samples, __ATOMIC_RELAXED);
  __atomic_add_fetch(&tree->nodes[node - 1].cpu, cpu, __ATOMIC_RELAXED);
  __atomic_add_fetch(&tree->nodes[node - 1].elapsed, elapsed, __ATOMIC_RELAXED);
  __atomic_add_fetch(&tree->nodes[node - 1].faults, faults, __ATOMIC_RELAXED);
}
