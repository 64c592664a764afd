"""CTC prefix beam search.

A hypothesis is a sequence of labels. Its mass is the probability of all the paths through the
frames that give that sequence, with the text's score multiplied in. Masses are plain numbers, not
logs, and are rescaled in every frame so that the best is 1.
"""

cimport cython
from libc.math cimport INFINITY, exp, expf, log, logf
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

from _ngram_core.runtime.bits cimport extend_hash
from _ngram_core.runtime.buffer cimport Buffer, push, reserve
from _ngram_core.runtime.words cimport MISSING
from _ngram_core.search.ctc.beam cimport move_best_ahead, note_shares, recombine
from _ngram_core.search.ctc.prefix_tree cimport (
    Emission,
    Hypothesis,
    Node,
    PrefixTree,
    mass,
    node_at,
    node_count,
    state_of,
)
from _ngram_core.search.ctc.sparse_frames cimport Candidate, Frame, SparseFrames
from _ngram_core.search.ctc.text_scorer cimport (
    DELIMITER,
    ENDS_WORD,
    FOREIGN_LABEL,
    SILENT,
    UNFAMILIAR,
    TextScorer,
    TextState,
    state_at,
)


cdef struct Settings:
    size_t beam
    # Natural logs below the best hypothesis.
    double threshold
    # How far below an unfamiliar label the language model may choose another.
    double unfamiliar_threshold
    double temperature
    double blank_penalty
    # Of the hypotheses with one recombination key, only the best goes on.
    bint recombine


# A label that may extend hypotheses in this frame. The frame's likeliest has probability 1.
cdef struct Offer:
    double probability
    uint32_t label
    bint is_delimiter
    # The language model has no right to choose it over the likeliest label. A hotword has.
    bint overrules


cdef enum:
    # The tree is collected when it has grown to this many nodes, and to twice its last size.
    FEWEST_TO_COLLECT = 1024


# After a frame that fills the beam, the floor is this share of the last mass in it, up to a limit.
cdef double CROWDED_SLACK = 0.5, NARROWEST_FLOOR = 0.01
# A hotword's look-ahead may be paid back. Beyond this much, it pushes nothing out of the beam.
cdef double TRUSTED_LOOK_AHEAD = 3
# With a lexicon, frames that spell none of its entries are passed over as blanks, and an entry
# that cannot be finished is given up. Neither costs more than this share of the threshold.
cdef double NOISE_COST = 0.8


cdef inline double bounded_exp(double score) noexcept nogil:
    return exp(min(max(score, -300.0), 300.0))


cdef inline size_t length(const Buffer* hypotheses) noexcept nogil:
    return hypotheses.size // sizeof(Hypothesis)


@cython.final
cdef class Search:
    """One input, for one thread at a time. `context` is as `TextScorer.begin` takes it."""

    cdef TextScorer scorer
    cdef PrefixTree tree
    cdef Settings settings
    # The least mass that stays in the beam, relative to the best: now, and by the threshold.
    cdef double beam_floor, widest_floor
    cdef double blank_factor, noise_factor
    # The hypotheses, the best first, and those for the next frame.
    cdef Buffer beam, next_beam
    cdef Buffer offers, scratch
    cdef readonly int64_t frame
    # The log of all that the masses have been divided by.
    cdef double log_scale
    cdef size_t collect_at

    # The current frame: the probabilities of the silent labels and of the delimiters, and the best
    # mass among the next hypotheses so far.
    cdef double silence, delimiters, best

    def __init__(self, TextScorer scorer not None, settings, context):
        self.scorer, self.settings, self.tree = scorer, settings, PrefixTree()
        self.beam_floor = self.widest_floor = exp(-self.settings.threshold)
        self.blank_factor = exp(-self.settings.blank_penalty)
        if scorer.word_list is not None:
            self.noise_factor = bounded_exp(-NOISE_COST * self.settings.threshold)
        self.collect_at = FEWEST_TO_COLLECT
        scorer.begin(&self.tree.states, context)
        cdef Node* root = <Node*>push(&self.tree.nodes, sizeof(Node))
        memset(root, 0, sizeof(Node))
        root.label, root.place, root.pruning_share = MISSING, MISSING, 1
        cdef Hypothesis* empty = <Hypothesis*>push(&self.beam, sizeof(Hypothesis))
        memset(empty, 0, sizeof(Hypothesis))
        empty.after_blank = 1

    def __dealloc__(self):
        free(self.beam.data)
        free(self.next_beam.data)
        free(self.offers.data)
        free(self.scratch.data)

    def feed(self, SparseFrames frames not None, size_t start, size_t stop):
        cdef const Frame* frame
        cdef size_t i
        if frames.columns != self.scorer.label_count or stop > <size_t>len(frames):
            raise ValueError("the frames do not fit the labels")
        with nogil:
            for i in range(start, stop):
                frame = <const Frame*>frames.frames.data + i
                if frame.count:
                    self.step(frame, <const Candidate*>frames.candidates.data + frame.first)
                self.frame += 1

    cdef int step(self, const Frame* frame, const Candidate* candidates) except -1 nogil:
        self.read_frame(frame, candidates)
        if self.offers.size:
            if self.noise_factor:
                self.offer_to_give_up()
            self.best = self.next_beam.size = 0
            self.keep_labels()
            self.add_labels()
            self.prune()
        else:
            self.pass_silence()
        if frame.total:
            self.log_scale -= log(frame.total)
            self.note_confidence(log(frame.total))
        if node_count(self.tree) >= self.collect_at:
            self.beam.size = sizeof(Hypothesis) * self.tree.collect(
                <Hypothesis*>self.beam.data, length(&self.beam)
            )
            self.collect_at = max(<size_t>FEWEST_TO_COLLECT, 2 * node_count(self.tree))
        return 0

    cdef inline int read_frame(
        self, const Frame* frame, const Candidate* candidates
    ) except -1 nogil:
        """Sort the frame's labels into silence and offers.

        The recogniser alone decides whether a frame shows something that is foreign to the language
        model. Any fixed cost for such a symbol would favour it in one place and lose it in another.
        And since any text gains by losing a sign or a digit, the model may replace one only where
        the recogniser is in real doubt.
        """
        cdef uint32_t flags, label, top_flags = self.scorer.labels[candidates[0].label].flags
        cdef double probability, least_score = -self.settings.unfamiliar_threshold
        cdef bint overrules
        cdef size_t i
        self.offers.size = 0
        self.silence = self.delimiters = 0
        for i in range(frame.count):
            label = candidates[i].label
            flags = self.scorer.labels[label].flags
            overrules = self.scorer.word_list is None and (
                (flags ^ top_flags) & FOREIGN_LABEL
                or top_flags & UNFAMILIAR and candidates[i].score < least_score
            )
            if overrules and (flags & SILENT or self.scorer.hotwords is None):
                continue
            probability = expf(candidates[i].score / self.settings.temperature) if i else 1
            if flags & SILENT:
                self.silence += probability * self.blank_factor
                continue
            if flags & DELIMITER and not overrules:
                self.delimiters += probability
            (<Offer*>push(&self.offers, sizeof(Offer)))[0] = Offer(
                probability, label, flags & DELIMITER, overrules
            )
        self.silence = max(self.silence, self.noise_factor)
        return 0

    cdef inline int pass_silence(self) except -1 nogil:
        """Most frames hold only the blank, which leaves the hypotheses in their order."""
        cdef Hypothesis* beam = <Hypothesis*>self.beam.data
        cdef size_t i
        for i in range(length(&self.beam)):
            beam[i].after_blank += beam[i].after_label
            beam[i].after_label = 0
        if self.silence != 1:
            self.log_scale += log(self.silence)
        return 0

    cdef Hypothesis given_up(self, const Hypothesis* hypothesis) noexcept nogil:
        """Return a hypothesis without its unfinished lexicon entry, whose frames count as noise."""
        cdef Hypothesis shorter = hypothesis[0]
        while not state_of(self.tree, shorter.node).may_end:
            shorter.emission = node_at(self.tree, shorter.node).parent_emission
            shorter.node = node_at(self.tree, shorter.node).parent
        cdef double change = state_of(self.tree, shorter.node).score
        change -= state_of(self.tree, hypothesis.node).score
        shorter.after_blank = mass(hypothesis) * self.noise_factor * bounded_exp(change)
        shorter.after_label = 0
        return shorter

    cdef int offer_to_give_up(self) except -1 nogil:
        """See to it that the beam holds a way out, should the best hypothesis be a dead end."""
        cdef Hypothesis* beam = <Hypothesis*>self.beam.data
        cdef size_t i
        if state_of(self.tree, beam[0].node).may_end:
            return 0
        cdef Hypothesis shorter = self.given_up(beam)
        for i in range(length(&self.beam)):
            if beam[i].node == shorter.node:
                beam[i].after_blank = max(beam[i].after_blank, shorter.after_blank)
                return 0
        (<Hypothesis*>push(&self.beam, sizeof(Hypothesis)))[0] = shorter
        return 0

    cdef inline int keep_labels(self) except -1 nogil:
        """Carry each hypothesis on unchanged: by a blank, or by its last label once more."""
        cdef const Hypothesis* beam = <const Hypothesis*>self.beam.data
        cdef const Offer* offers = <const Offer*>self.offers.data
        cdef Hypothesis* kept = <Hypothesis*>reserve(&self.next_beam, self.beam.size)
        cdef size_t i, j, count = 0
        cdef double repeat, after_blank, after_label
        cdef Node* node
        for i in range(length(&self.beam)):
            node = node_at(self.tree, beam[i].node)
            repeat = 0
            if beam[i].after_label:
                for j in range(self.offers.size // sizeof(Offer)):
                    if offers[j].label == node.label:
                        if not offers[j].is_delimiter and offers[j].overrules <= node.overrules:
                            repeat = offers[j].probability
                        break
            # Where no word has begun, a delimiter adds nothing to the text.
            after_blank = mass(beam + i) * (self.silence + (0 if node.in_word else self.delimiters))
            after_label = beam[i].after_label * repeat
            if after_blank or after_label:
                kept[count] = Hypothesis(after_blank, after_label, beam[i].node, beam[i].emission)
                if after_label > after_blank:
                    kept[count].emission.end = self.frame + 1
                node.place = count
                count += 1
                self.best = max(self.best, (after_blank + after_label) * node.pruning_share)
        self.next_beam.size = count * sizeof(Hypothesis)
        return 0

    cdef inline int add_labels(self) except -1 nogil:
        """Extend each hypothesis by each offer that leaves it near enough to the best."""
        cdef const Hypothesis* beam = <const Hypothesis*>self.beam.data
        cdef const Offer* offers = <const Offer*>self.offers.data
        cdef const Node* node
        cdef double arriving
        cdef size_t i, j
        for i in range(length(&self.beam)):
            for j in range(self.offers.size // sizeof(Offer)):
                arriving = mass(beam + i) * offers[j].probability
                if arriving < self.best * self.beam_floor:
                    break
                node = node_at(self.tree, beam[i].node)
                if offers[j].is_delimiter and not node.in_word:
                    continue
                if offers[j].label == node.label:
                    # Only a blank between them makes two labels of one.
                    arriving = beam[i].after_blank * offers[j].probability
                if arriving and arriving >= self.best * self.beam_floor:
                    self.extend(beam + i, offers + j, arriving)
        return 0

    cdef inline int extend(
        self, const Hypothesis* parent, const Offer* offer, double arriving
    ) except -1 nogil:
        cdef uint32_t child = node_at(self.tree, parent.node).first_child
        cdef Node* node
        while child:
            node = node_at(self.tree, child)
            if node.label == offer.label and node.overrules == offer.overrules:
                break
            child = node.next_sibling
        if not child:
            child = self.new_node(parent.node, offer, arriving)
            if not child:
                return 0
            node = node_at(self.tree, child)
        if arriving > node.peak:
            node.peak, node.parent_emission = arriving, parent.emission
        arriving *= node.gain

        cdef Hypothesis* extended
        if node.place == MISSING:
            if arriving < self.best * self.beam_floor:
                return 0
            node.place = length(&self.next_beam)
            extended = <Hypothesis*>push(&self.next_beam, sizeof(Hypothesis))
            extended.after_blank, extended.after_label, extended.node = 0, 0, child
        else:
            extended = <Hypothesis*>self.next_beam.data + node.place
        if arriving > mass(extended):
            extended.emission = Emission(self.frame, self.frame + 1, 0, 0)
        extended.after_label += arriving
        self.best = max(self.best, mass(extended) * node.pruning_share)
        return 0

    cdef int64_t new_node(
        self, uint32_t parent, const Offer* offer, double arriving
    ) except -1 nogil:
        """Return a new child, or 0 if it is forbidden or sure to be pruned."""
        cdef size_t offset = self.tree.states.size
        cdef double least_gain = -INFINITY
        if self.best:
            least_gain = logf(self.best * self.beam_floor / arriving)
        if not self.scorer.extend(
            &self.tree.states, node_at(self.tree, parent).state, offer.label, offer.overrules,
            least_gain,
        ):
            return 0
        cdef const TextState* state = state_at(&self.tree.states, offset)
        cdef uint32_t child = node_count(self.tree)
        cdef Node* node = <Node*>push(&self.tree.nodes, sizeof(Node))
        cdef Node* above = node_at(self.tree, parent)
        node.state, node.label, node.overrules = offset, offer.label, offer.overrules
        node.in_word = not self.scorer.labels[offer.label].flags & ENDS_WORD
        node.gain = bounded_exp(state.score - state_of(self.tree, parent).score)
        node.recombination_key = extend_hash(state.recombination_key, offer.label)
        node.parent_label = above.label
        node.parent, node.first_child, node.next_sibling = parent, 0, above.first_child
        node.place, node.peak, node.pruning_share = MISSING, 0, 1
        if state.hotwords.must_finish:
            node.pruning_share = self.widest_floor * bounded_exp(-state.hotwords.look_ahead)
        elif state.hotwords.look_ahead > TRUSTED_LOOK_AHEAD:
            node.pruning_share = bounded_exp(TRUSTED_LOOK_AHEAD - state.hotwords.look_ahead)
        above.first_child = child
        return child

    cdef inline int prune(self) except -1 nogil:
        cdef Hypothesis* items = <Hypothesis*>self.next_beam.data
        cdef size_t i, best = 0, kept = 0, count = length(&self.next_beam)
        cdef double floor = self.best * self.beam_floor
        for i in range(count):
            node_at(self.tree, items[i].node).place = MISSING
            items[kept] = items[i]
            kept += mass(items + kept) >= floor
        if self.best < 1e-300:
            # No hypothesis can take any of the frame's labels, so the frame is passed over.
            return 0
        if self.settings.recombine and kept > 1:
            kept = recombine(self.tree, items, kept, &self.scratch)
        cdef bint is_crowded = kept > self.settings.beam
        if is_crowded:
            move_best_ahead(items, kept, self.settings.beam)
            kept = self.settings.beam
        for i in range(kept):
            if mass(items + i) > mass(items + best):
                best = i
        self.beam_floor = self.widest_floor
        if is_crowded:
            # The next frame will be as crowded, and need not make what would not fit the beam.
            floor = CROWDED_SLACK * mass(items + kept - 1) / mass(items + best)
            self.beam_floor = max(self.widest_floor, min(floor, NARROWEST_FLOOR))
        # Extending the best first raises the floor for all the others at once.
        items[0], items[best] = items[best], items[0]
        cdef double scale = 1 / mass(items)
        for i in range(kept):
            items[i].after_blank *= scale
            items[i].after_label *= scale
        self.log_scale -= log(scale)
        self.next_beam.size = kept * sizeof(Hypothesis)
        self.beam, self.next_beam = self.next_beam, self.beam
        return 0

    cdef int note_confidence(self, double doubt) except -1 nogil:
        """Add this frame to what the emissions say about how sure the search is of them."""
        cdef Hypothesis* beam = <Hypothesis*>self.beam.data
        cdef size_t i
        for i in range(length(&self.beam)):
            beam[i].emission.doubt += doubt
        if self.offers.size:
            note_shares(self.tree, beam, length(&self.beam), &self.scratch)
        return 0

    cdef Hypothesis ending(self, size_t place, bint finished) noexcept nogil:
        cdef const Hypothesis* hypothesis = <const Hypothesis*>self.beam.data + place
        if finished and not state_of(self.tree, hypothesis.node).may_end:
            return self.given_up(hypothesis)
        return hypothesis[0]

    def ranking(self, bint finished):
        """Return (score, acoustic, language, place) for each hypothesis, the best first."""
        cdef Buffer* states = &self.tree.states
        cdef size_t place, offset, size = states.size
        cdef double acoustic, language = 0
        cdef Hypothesis hypothesis
        ranking = []
        for place in range(length(&self.beam)):
            hypothesis = self.ending(place, finished)
            offset = node_at(self.tree, hypothesis.node).state
            acoustic = log(mass(&hypothesis)) + self.log_scale - state_at(states, offset).score
            if finished:
                self.scorer.conclude(states, offset, &language)
                offset, states.size = size, size
            ranking.append((acoustic + state_at(states, offset).score, acoustic, language, place))
        ranking.sort(reverse=True)
        return ranking

    def path(self, size_t place):
        """Return a hypothesis's labels and their emissions, without an unfinished lexicon entry."""
        if place >= length(&self.beam):
            raise IndexError(place)
        cdef Hypothesis hypothesis = self.ending(place, True)
        return self.tree.path(hypothesis.node, &hypothesis.emission)

    def shared_path(self):
        """Return the labels that all hypotheses begin with. The last one's emission is unknown."""
        cdef Emission unknown = Emission(self.frame, self.frame + 1, 1, 0)
        return self.tree.path(
            self.tree.shared_node(<Hypothesis*>self.beam.data, length(&self.beam)), &unknown
        )

    def forget(self, size_t count):
        """Leave the first labels of `shared_path` out of all later paths."""
        self.tree.forget(count)
