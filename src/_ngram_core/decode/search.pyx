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
    # A bit for each child's label, modulo 32.
    uint32_t children


cdef struct Hypothesis:
    double after_blank
    double after_label
    uint32_t node


cdef struct Candidate:
    double probability
    int label


# What one frame offers.
cdef struct Heard:
    double blank
    double delimiter
    # The least mass that may go on to another label, and the most that any hypothesis has so far.
    double floor
    double best


cdef int by_falling_probability(const void* left, const void* right) noexcept nogil:
    cdef const Candidate* a = <const Candidate*>left
    cdef const Candidate* b = <const Candidate*>right
    if a.probability != b.probability:
        return -1 if a.probability > b.probability else 1
    return a.label - b.label


cdef inline double mass(const Hypothesis* hypothesis) noexcept nogil:
    return hypothesis.after_blank + hypothesis.after_label


cdef void move_best_ahead(Hypothesis* items, size_t count, size_t wanted) noexcept nogil:
    """Quickselect."""
    cdef Py_ssize_t left, right, low = 0, high = count - 1, last = wanted - 1
    cdef double pivot
    while low < high:
        pivot, left, right = mass(items + last), low, high
        while left <= right:
            while mass(items + left) > pivot:
                left += 1
            while mass(items + right) < pivot:
                right -= 1
            if left <= right:
                items[left], items[right] = items[right], items[left]
                left, right = left + 1, right - 1
        low = left if right < last else low
        high = right if last < left else high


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
        self.node(parent).children |= 1U << (label & 31)
        return child

    cdef inline Hypothesis* next_for(self, uint32_t number) except NULL nogil:
        cdef Node* node = self.node(number)
        if node.seen != self.frame + 1:
            node.seen, node.place = self.frame + 1, self.following.size // sizeof(Hypothesis)
            (<Hypothesis*>push(&self.following, sizeof(Hypothesis)))[0] = Hypothesis(0, 0, number)
        return <Hypothesis*>self.following.data + node.place

    cdef int listen(self, const float* frame, Heard* heard) except -1 nogil:
        cdef int label, label_count = len(self.guide.labels)
        cdef const Label* labels = &self.guide.labels[0]
        cdef float likeliest = 0
        for label in range(label_count):
            likeliest = max(likeliest, frame[label])
        heard[0] = Heard(0, 0, likeliest * self.beam_floor, 0)
        self.candidates.size = 0
        for label in range(label_count):
            if labels[label].flags & SILENT:
                heard.blank += frame[label]
                continue
            if is_delimiter(labels + label):
                heard.delimiter += frame[label]
            if frame[label] >= likeliest * self.label_floor and frame[label]:
                (<Candidate*>push(&self.candidates, sizeof(Candidate)))[0] = Candidate(
                    frame[label], label
                )
        if self.candidates.size > sizeof(Candidate):
            qsort(
                self.candidates.data, self.candidates.size // sizeof(Candidate), sizeof(Candidate),
                by_falling_probability,
            )
        return 0

    cdef inline int arrive(
        self, uint32_t parent, int label, double arriving, Heard* heard
    ) except -1 nogil:
        cdef uint32_t child = 0
        cdef double gain
        if self.node(parent).children >> (label & 31) & 1:
            child = child_of(&self.edges, parent, label)
        if not child:
            # A new node has no other mass, so one that `prune` is sure to drop need not be made.
            gain = self.guide.most_gain(&self.weights, &self.node(parent).reading, label)
            if gain < 0 and arriving * exp(gain) < heard.best * self.beam_floor:
                return 0
            child = self.grow(parent, label)
        cdef Node* node = self.node(child)
        if arriving > node.peak:
            node.peak, node.frame = arriving, self.frame
        self.next_for(child).after_label += arriving * node.gain
        heard.best = max(heard.best, arriving * node.gain)
        return 0

    cdef int extend(self, const float* frame) except -1 nogil:
        cdef Heard heard
        self.listen(frame, &heard)
        cdef const Candidate* candidates = <const Candidate*>self.candidates.data
        cdef const Label* labels = &self.guide.labels[0]
        cdef double arriving, total
        cdef size_t i, j
        cdef Hypothesis hypothesis
        cdef Hypothesis* staying
        cdef bint in_word
        cdef int label
        self.following.size = 0
        for i in range(self.current.size // sizeof(Hypothesis)):
            hypothesis = (<Hypothesis*>self.current.data)[i]
            total, label = mass(&hypothesis), self.node(hypothesis.node).label
            in_word = label >= 0 and not is_delimiter(labels + label)
            # Where no word has begun, a delimiter adds nothing to the text.
            staying = self.next_for(hypothesis.node)
            staying.after_blank += total * (heard.blank + (0 if in_word else heard.delimiter))
            if in_word:
                staying.after_label += hypothesis.after_label * frame[label]
            heard.best = max(heard.best, mass(staying))
            for j in range(self.candidates.size // sizeof(Candidate)):
                if candidates[j].probability * total < heard.floor:
                    break
                arriving = candidates[j].probability * (
                    hypothesis.after_blank if candidates[j].label == label else total
                )
                if arriving and arriving >= heard.floor and (
                    in_word or not is_delimiter(labels + candidates[j].label)
                ):
                    self.arrive(hypothesis.node, candidates[j].label, arriving, &heard)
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
            move_best_ahead(items, kept, self.beam)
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
