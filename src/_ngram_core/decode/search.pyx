"""CTC prefix beam search.

Hypotheses are nodes in a tree of label sequences, so the language model sees each sequence once.
Masses are plain probabilities with the model's weighted scores multiplied in, rescaled every frame.
"""

cimport cython
from libc.math cimport exp, log
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, qsort
from libc.string cimport memset

from _ngram_core.base.bits cimport extend_hash
from _ngram_core.base.buffer cimport Buffer, push, reserve
from _ngram_core.decode.edges cimport Edges, add_edge, child_of
from _ngram_core.decode.guide cimport SILENT, STARTS_WORD, Guide, Label, Reading, Weights


cdef struct Node:
    Reading reading
    # What the model's score multiplies a mass by on the way from the parent.
    double gain
    # The largest mass that ever came from the parent, and its frame: when the label was heard.
    double peak
    size_t frame
    uint64_t future
    uint32_t parent
    int label
    # Its place among the next hypotheses, if `seen` is the current frame plus one.
    size_t seen
    uint32_t place


cdef struct Hypothesis:
    double after_blank
    double after_label
    uint32_t node


cdef struct Candidate:
    double probability
    int label


cdef inline double mass(const Hypothesis* hypothesis) noexcept nogil:
    return hypothesis.after_blank + hypothesis.after_label


cdef int by_falling_mass(const void* left, const void* right) noexcept nogil:
    cdef const Hypothesis* a = <const Hypothesis*>left
    cdef const Hypothesis* b = <const Hypothesis*>right
    if mass(a) != mass(b):
        return -1 if mass(a) > mass(b) else 1
    return -1 if a.node < b.node else 1


cdef inline bint is_delimiter(const Label* label) noexcept nogil:
    return label.flags & STARTS_WORD and label.first_symbol == label.stop_symbol and (
        label.first_token == label.stop_token
    )


@cython.final
cdef class Search:
    """One utterance, for one thread at a time. The thresholds are natural logs below the best.

    With `recombine`, only the best of the hypotheses that have the same future goes on.
    """

    cdef Guide guide
    cdef Weights weights
    cdef size_t beam, frame
    cdef double beam_floor, label_floor, log_scale
    cdef bint recombine
    cdef Buffer nodes, states, current, following, candidates, futures
    cdef Edges edges

    def __init__(
        self, Guide guide not None, weights, size_t beam, double threshold,
        double label_threshold, bint recombine,
    ):
        self.guide, self.weights, self.beam, self.recombine = guide, weights, beam, recombine
        self.beam_floor, self.label_floor = exp(-threshold), exp(-label_threshold)
        cdef Node* root = <Node*>push(&self.nodes, sizeof(Node))
        memset(root, 0, sizeof(Node))
        root.label = -1
        guide.begin(&self.states, &root.reading)
        (<Hypothesis*>push(&self.current, sizeof(Hypothesis)))[0] = Hypothesis(1, 0, 0)

    def __dealloc__(self):
        free(self.nodes.data)
        free(self.states.data)
        free(self.current.data)
        free(self.following.data)
        free(self.candidates.data)
        free(self.futures.data)
        free(self.edges.slots)

    cdef inline Node* node(self, uint32_t number) noexcept nogil:
        return <Node*>self.nodes.data + number

    cdef long long grow(self, uint32_t parent, int label) except -1 nogil:
        cdef uint32_t child = self.nodes.size // sizeof(Node)
        cdef Node* node = <Node*>push(&self.nodes, sizeof(Node))
        cdef const Node* above = self.node(parent)
        memset(node, 0, sizeof(Node))
        node.parent, node.label, node.reading = parent, label, above.reading
        self.guide.follow(
            &self.weights, &self.states, &self.node(above.parent).reading, above.label, label,
            &node.reading,
        )
        cdef double change = node.reading.settled + node.reading.pending
        change -= above.reading.settled + above.reading.pending
        node.gain = exp(min(max(change, -300.0), 300.0))
        node.future = extend_hash(self.guide.future(&self.states, &node.reading), label)
        add_edge(&self.edges, parent, label, child)
        return child

    cdef inline Hypothesis* next_for(self, uint32_t number) except NULL nogil:
        cdef Node* node = self.node(number)
        if node.seen != self.frame + 1:
            node.seen, node.place = self.frame + 1, self.following.size // sizeof(Hypothesis)
            (<Hypothesis*>push(&self.following, sizeof(Hypothesis)))[0] = Hypothesis(0, 0, number)
        return <Hypothesis*>self.following.data + node.place

    cdef int extend(self, const float* frame) except -1 nogil:
        cdef int label, label_count = len(self.guide.labels)
        cdef Candidate* candidates = <Candidate*>reserve(
            &self.candidates, label_count * sizeof(Candidate)
        )
        cdef double likeliest = 0, blank = 0, delimiter = 0, arriving, total
        cdef size_t i, j, candidate_count = 0
        cdef Hypothesis hypothesis
        cdef Hypothesis* staying
        cdef const Node* node
        cdef bint in_word
        cdef uint32_t child
        for label in range(label_count):
            likeliest = max(likeliest, <double>frame[label])
        for label in range(label_count):
            if self.guide.labels[label].flags & SILENT:
                blank += frame[label]
                continue
            if is_delimiter(&self.guide.labels[label]):
                delimiter += frame[label]
            if frame[label] >= likeliest * self.label_floor and frame[label]:
                candidates[candidate_count] = Candidate(frame[label], label)
                candidate_count += 1

        self.following.size = 0
        for i in range(self.current.size // sizeof(Hypothesis)):
            hypothesis = (<Hypothesis*>self.current.data)[i]
            total, node = mass(&hypothesis), self.node(hypothesis.node)
            label = node.label
            in_word = label >= 0 and not is_delimiter(&self.guide.labels[label])
            # Where no word has begun, a delimiter adds nothing to the text.
            staying = self.next_for(hypothesis.node)
            staying.after_blank += total * (blank if in_word else blank + delimiter)
            if in_word:
                staying.after_label += hypothesis.after_label * frame[label]
            for j in range(candidate_count):
                arriving = candidates[j].probability * (
                    hypothesis.after_blank if candidates[j].label == label else total
                )
                if not arriving or arriving < likeliest * self.beam_floor or (
                    not in_word and is_delimiter(&self.guide.labels[candidates[j].label])
                ):
                    continue
                child = child_of(&self.edges, hypothesis.node, candidates[j].label)
                if not child:
                    child = self.grow(hypothesis.node, candidates[j].label)
                if arriving > self.node(child).peak:
                    self.node(child).peak, self.node(child).frame = arriving, self.frame
                self.next_for(child).after_label += arriving * self.node(child).gain
        return 0

    cdef size_t keep_best_futures(self, Hypothesis* items, size_t count) except? 0 nogil:
        cdef size_t i, at, kept = 0, capacity = 4
        while capacity < 2 * count:
            capacity *= 2
        # A place in `items` plus one, by the hash of its future.
        cdef uint32_t* table = <uint32_t*>reserve(&self.futures, capacity * sizeof(uint32_t))
        cdef uint64_t future
        memset(table, 0, capacity * sizeof(uint32_t))
        for i in range(count):
            future = self.node(items[i].node).future
            at = future & capacity - 1
            while table[at] and self.node(items[table[at] - 1].node).future != future:
                at = (at + 1) & capacity - 1
            if not table[at]:
                items[kept] = items[i]
                kept += 1
                table[at] = kept
            elif mass(items + i) > mass(items + table[at] - 1):
                items[table[at] - 1] = items[i]
        return kept

    cdef int prune(self) except -1 nogil:
        cdef Hypothesis* items = <Hypothesis*>self.following.data
        cdef size_t i, kept = 0, count = self.following.size // sizeof(Hypothesis)
        cdef double best = 0
        for i in range(count):
            best = max(best, mass(items + i))
        if best < 1e-300:
            # Only labels that no hypothesis can take are possible. The frame is passed over.
            return 0
        for i in range(count):
            items[kept] = Hypothesis(
                items[i].after_blank / best, items[i].after_label / best, items[i].node
            )
            kept += mass(items + kept) >= self.beam_floor
        if self.recombine and kept > 1:
            kept = self.keep_best_futures(items, kept)
        if kept > self.beam:
            qsort(items, kept, sizeof(Hypothesis), by_falling_mass)
        self.following.size = min(kept, self.beam) * sizeof(Hypothesis)
        self.current, self.following = self.following, self.current
        self.log_scale += log(best)
        return 0

    def feed(self, const float[:, ::1] probabilities not None):
        cdef Py_ssize_t i
        if probabilities.shape[1] != len(self.guide.labels):
            raise ValueError("the frames do not fit the labels")
        with nogil:
            for i in range(len(probabilities)):
                self.extend(&probabilities[i, 0])
                self.prune()
                self.frame += 1

    def ranking(self, bint finished):
        """Return (score, acoustic score, node) for each hypothesis, the best first."""
        cdef const Hypothesis* hypothesis
        cdef const Node* node
        cdef Reading reading
        cdef size_t i, states_size = self.states.size
        ranking = []
        for i in range(self.current.size // sizeof(Hypothesis)):
            hypothesis = <const Hypothesis*>self.current.data + i
            node = self.node(hypothesis.node)
            reading = node.reading
            acoustic = log(mass(hypothesis)) + self.log_scale - reading.settled - reading.pending
            if finished:
                self.guide.conclude(
                    &self.weights, &self.states, &self.node(node.parent).reading, node.label,
                    &reading,
                )
            score = acoustic + reading.settled + reading.pending
            ranking.append((score, acoustic, hypothesis.node))
        self.states.size = states_size
        ranking.sort(reverse=True)
        return ranking

    def path(self, uint32_t number):
        """Return a node's labels, each with its frame."""
        if number >= self.nodes.size // sizeof(Node):
            raise IndexError(number)
        path = []
        cdef size_t frame = self.frame
        while number:
            frame = min(self.node(number).frame, frame - 1)
            path.append((self.node(number).label, frame))
            number = self.node(number).parent
        return path[::-1]
