"""The calls of the kenlm module that are too short to afford a Python wrapper."""

from collections import namedtuple

cimport cython
from cpython.object cimport PyObject_RichCompare
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from _ngram_core.runtime.words cimport BOS, UNK, word_t
from _ngram_core.query.frontend cimport Frontend, word_id
from _ngram_core.query.word_encoder cimport id_at, id_count
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.state cimport INLINE_WORDS
from _ngram_core.query.workspace cimport Workspace
from _ngram_core.text.encoder cimport ADD_BOS, ADD_EOS, LITERAL


FullScoreReturn = namedtuple("FullScoreReturn", "log_prob ngram_length oov", module=__name__)
FullScoreReturn.__doc__ = """One word's score, as a named tuple. `Model.BaseFullScore` returns it.

Attributes
----------
log_prob : float
    The word's log10 probability.
ngram_length : int
    The length of the longest n-gram in the model that ends with the word.
oov : bool
    Whether the word is out of the vocabulary.

Examples
--------
>>> import ngram_fast as ng
>>> from ngram_fast.compat import kenlm
>>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
>>> found = kenlm.Model("model.ngf").BaseFullScore(kenlm.State(), "cat", kenlm.State())
>>> found.ngram_length, found.oov
(1, False)
"""


@cython.final
@cython.no_gc
cdef class State:
    # The docstring starts with a signature for `inspect`, since Cython gives a class none.
    """State()\n--\n\nA context that a model's calls write into.

    A new one is the empty context of any model. States can be compared, hashed, copied and pickled.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat import kenlm
    >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
    >>> model = kenlm.Model("model.ngf")
    >>> state = kenlm.State()
    >>> model.BeginSentenceWrite(state)
    >>> state == kenlm.State()
    False
    """

    # As in query/state.pxd. `data` points into one of the two fields after it.
    cdef uint64_t owner
    cdef bint is_from_0_3
    cdef size_t size
    cdef char* data
    cdef uint64_t inline_data[INLINE_WORDS]
    cdef bytearray large_data

    cdef int reset(self, uint64_t owner, size_t size) except -1:
        if size > sizeof(self.inline_data):
            self.large_data = bytearray(size)
            self.data = self.large_data
        else:
            self.data = <char*>self.inline_data
        memset(self.data, 0, size)
        self.owner, self.size, self.is_from_0_3 = owner, size, False
        return 0

    cdef inline bint belongs_to(self, uint64_t owner, size_t size) noexcept:
        return self.owner == owner and self.size == size

    cdef bytearray copy_for(self, Frontend model):
        cdef size_t size = model.open_scorer().state_size
        if self.belongs_to(model.identity, size):
            return bytearray(self.data[:size])
        if self.size:
            return bytearray(model.adopted(self.data[:self.size], self.is_from_0_3))
        return bytearray(size)

    cdef bytes key(self):
        return self.data[:self.size].rstrip(b"\0") if self.size else b""

    def __richcmp__(self, other, int operator):
        if not isinstance(other, State):
            return NotImplemented
        return PyObject_RichCompare(self.key(), (<State>other).key(), operator)

    def __hash__(self):
        return hash(self.key())

    def __copy__(self):
        cdef State copy = State()
        if self.size:
            copy.reset(self.owner, self.size)
            memcpy(copy.data, self.data, self.size)
            copy.is_from_0_3 = self.is_from_0_3
        return copy

    def __deepcopy__(self, memo=None):
        return self.__copy__()

    def __reduce__(self):
        data = self.data[:self.size] if self.size else b""
        return State, (), (self.owner, data, self.is_from_0_3)

    def __setstate__(self, tuple saved):
        cdef bytes data
        owner, data = saved[:2]
        self.reset(owner, len(data))
        self.is_from_0_3 = len(saved) == 2 or saved[2]
        memcpy(self.data, <const char*>data, len(data))


cdef inline as_text(text):
    return text.decode("utf-8", "replace") if type(text) is bytes else text


cdef int advance_literally(
    Scorer scorer, start_logprob, char* state, word_t word, char* after, double* logprob
) except -1:
    if word == BOS:
        return scorer.advance_literal_start(state, start_logprob, after, logprob)
    return scorer.advance(state, word, after, logprob)


cdef inline bint has_literal_start(Workspace workspace, bint bos) noexcept:
    cdef size_t i
    for i in range(bos, workspace.ends[0]):
        if workspace.words[i] == BOS:
            return True
    return False


cdef int rescore_by_steps(Workspace workspace, start_logprob) except -1:
    """Score the sentence again, since scoring it whole takes each <s> to begin another."""
    cdef Scorer scorer = workspace.scorer
    cdef bytearray state = bytearray(scorer.state_size), after = bytearray(scorer.state_size)
    cdef size_t i
    workspace.linear = False
    for i in range(workspace.ends[0]):
        workspace.matched[i] = advance_literally(
            scorer, start_logprob, state, workspace.words[i], after, workspace.scores + i
        )
        state, after = after, state
    return 0


cdef class KenlmFrontend(Frontend):
    """The compiled base class of `ngram_fast.compat.kenlm.Model`."""

    # See `Scorer.advance_literal_start`.
    cdef object start_logprob

    cdef inline int step_into(
        self, State state, word, State after, double* logprob, bint* unknown
    ) except -1:
        cdef Scorer scorer = self.open_scorer()
        cdef size_t size = scorer.state_size
        cdef word_t target
        # Finding the id can run any Python code, so the states are checked afterwards.
        if self.word_encoder is None and after is not state:
            target = word_id(self, word)
        else:
            ids = self.ids_of(word)
            if id_count(ids) != 1 or after is state:
                return self.step_on_copies(scorer, state, ids, after, logprob, unknown)
            target = id_at(ids, 0)
        if target == BOS or not state.belongs_to(self.identity, size):
            ids = (<char*>&target)[:sizeof(word_t)]
            return self.step_on_copies(scorer, state, ids, after, logprob, unknown)
        if not after.belongs_to(self.identity, size):
            after.reset(self.identity, size)
        unknown[0] = target == UNK
        if size <= sizeof(state.inline_data):
            return scorer.advance(state.data, target, after.data, logprob)
        # A trie lets other threads run, and they may give these states new memory.
        cdef bytearray source = state.large_data, destination = after.large_data
        return scorer.advance(<char*>source, target, <char*>destination, logprob)

    cdef bytes ids_of(self, word):
        cdef word_t target
        word_encoder = self.word_encoder
        if word_encoder is not None:
            return word_encoder.ids(word)
        target = word_id(self, word)
        return (<char*>&target)[:sizeof(word_t)]

    cdef int step_on_copies(
        self, Scorer scorer, State state, bytes ids, State after, double* logprob, bint* unknown
    ) except -1:
        """The slow path, for any states and any number of tokens."""
        cdef size_t i, size = scorer.state_size
        cdef double token_logprob
        cdef int matched = 1
        cdef bytearray current = state.copy_for(self), following = bytearray(size)
        logprob[0] = unknown[0] = 0
        for i in range(id_count(ids)):
            matched = advance_literally(
                scorer, self.start_logprob, current, id_at(ids, i), following, &token_logprob
            )
            current, following = following, current
            logprob[0] += token_logprob
            unknown[0] |= id_at(ids, i) == UNK
        after.reset(self.identity, size)
        memcpy(after.data, <char*>current, size)
        return matched

    def BaseScore(self, State in_state not None, word, State out_state not None):
        """Score one word after a state, and write the state after the word.

        Parameters
        ----------
        in_state : State
            The context.
        word : str or bytes
            The word to score.
        out_state : State
            Receives the context that ends with the word. It may be `in_state` itself.

        Returns
        -------
        float
            The word's log10 probability.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm
        >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
        >>> model = kenlm.Model("model.ngf")
        >>> state, after = kenlm.State(), kenlm.State()
        >>> model.BeginSentenceWrite(state)
        >>> round(model.BaseScore(state, "the", after), 2)
        -0.43
        """
        cdef double logprob
        cdef bint unknown
        self.step_into(in_state, as_text(word), out_state, &logprob, &unknown)
        return logprob

    def BaseFullScore(self, State in_state not None, word, State out_state not None):
        """Do as `BaseScore` does, and also say how the word was found.

        Parameters
        ----------
        in_state : State
            The context.
        word : str or bytes
            The word to score.
        out_state : State
            Receives the context that ends with the word.

        Returns
        -------
        FullScoreReturn
            The log10 probability, the length of the n-gram found, and whether the word is unknown.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm
        >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
        >>> model = kenlm.Model("model.ngf")
        >>> model.BaseFullScore(kenlm.State(), "bird", kenlm.State()).oov
        True
        """
        cdef double logprob
        cdef bint unknown
        matched = self.step_into(in_state, as_text(word), out_state, &logprob, &unknown)
        return FullScoreReturn(logprob, matched, unknown)

    def NullContextWrite(self, State state not None):
        """Set a state to the empty context, for text that does not start a sentence.

        Parameters
        ----------
        state : State
            The state to overwrite.

        Returns
        -------
        None
            The state is changed in place.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm
        >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
        >>> model = kenlm.Model("model.ngf")
        >>> state = kenlm.State()
        >>> model.NullContextWrite(state)
        >>> round(model.BaseScore(state, "cat", kenlm.State()), 2)
        -0.67
        """
        state.reset(self.identity, self.open_scorer().state_size)

    def BeginSentenceWrite(self, State state not None):
        """Set a state to the start of a sentence, which is the context `<s>`.

        Parameters
        ----------
        state : State
            The state to overwrite.

        Returns
        -------
        None
            The state is changed in place.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm
        >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
        >>> model = kenlm.Model("model.ngf")
        >>> state = kenlm.State()
        >>> model.BeginSentenceWrite(state)
        >>> round(model.BaseScore(state, "cat", kenlm.State()), 2)
        -0.9
        """
        cdef Scorer scorer = self.open_scorer()
        if self.sentence_start is None:
            Frontend.start(self)
        state.reset(self.identity, scorer.state_size)
        memcpy(state.data, self.sentence_start.data, state.size)

    cdef Workspace score_literally(self, sentence, bint bos, bint eos):
        cdef Workspace workspace = self.take_workspace()
        workspace.encoder.stage(as_text(sentence))
        workspace.score_staged(LITERAL | (ADD_BOS if bos else 0) | (ADD_EOS if eos else 0))
        if has_literal_start(workspace, bos):
            rescore_by_steps(workspace, self.start_logprob)
        return workspace

    def score(self, sentence, bint bos=True, bint eos=True):
        """Return the log10 probability of a sentence.

        Parameters
        ----------
        sentence : str or bytes
            The words, with spaces between them. `<s>` and `</s>` among them are scored as words.
        bos : bool
            Whether `<s>` is put before the sentence, as context.
        eos : bool
            Whether `</s>` is scored after the sentence.

        Returns
        -------
        float
            The sum of the words' log10 probabilities.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm
        >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
        >>> model = kenlm.Model("model.ngf")
        >>> round(model.score("the cat sat"), 2)
        -2.0
        """
        cdef Workspace workspace = self.score_literally(sentence, bos, eos)
        cdef double total = workspace.sum_scores(bos, workspace.ends[0], False)
        self.keep_workspace(workspace)
        return total

    def full_scores(self, sentence, bint bos=True, bint eos=True):
        """Score a sentence word by word.

        Parameters
        ----------
        sentence : str or bytes
            The words, with spaces between them.
        bos : bool
            Whether `<s>` is put before the sentence, as context.
        eos : bool
            Whether `</s>` is scored after the sentence.

        Yields
        ------
        tuple of (float, int, bool)
            Each word's log10 probability, the length of the n-gram found, and whether the word is
            unknown. With `eos`, the last is for `</s>`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm
        >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
        >>> model = kenlm.Model("model.ngf")
        >>> for log_prob, ngram_length, oov in model.full_scores("the bird"):
        ...     print(round(log_prob, 2), ngram_length, oov)
        -0.43 2 False
        -0.9 1 True
        -0.78 1 False
        """
        cdef Workspace workspace = self.score_literally(sentence, bos, eos)
        cdef size_t i
        scores = [
            (workspace.logprob(i), workspace.matched[i], workspace.words[i] == UNK)
            for i in range(bos, workspace.ends[0])
        ]
        self.keep_workspace(workspace)
        return iter(scores)

    def __contains__(self, word):
        self.open_scorer()
        if self.word_encoder is None:
            return word_id(self, as_text(word)) != UNK
        return UNK not in self._ids([as_text(word)])

    def _state_as_bytes(self, State state not None):
        return bytes(state.copy_for(self))

    def _state_from_bytes(self, bytes data not None):
        cdef State state = State()
        state.__setstate__((self.identity, data))
        return state

    def _share(self, Frontend model not None, start_logprob):
        self.start_logprob = start_logprob
        Frontend.__init__(
            self, model.open_scorer(), model.words, model.make_encoder,
            model.word_encoder is not None, model.identity,
        )
