------------------------------- MODULE Memory -------------------------------
(***************************************************************************)
(* The machine's buffers, each known by the newest labels that have landed *)
(* in each of the ranges that are written. A constant is a buffer that     *)
(* nothing writes, so no read of it can fail.                              *)
(***************************************************************************)
EXTENDS Traffic, Versions

CONSTANT
    \* Every version is below this.
    \* @type: Int;
    VersionCount

VARIABLES
    \* The highest label that has landed, by buffer and range.
    \* @type: Int -> ($range -> Int);
    newest,
    \* The same, of plain writes: those that neither accumulate nor are messages.
    \* @type: Int -> ($range -> Int);
    newestPlain

\* @type: <<Int -> ($range -> Int), Int -> ($range -> Int)>>;
labels == <<newest, newestPlain>>

\* @type: ($op) => Set(Int);
Targets(o) == ({o.writes} \cup {copy.buffer : copy \in o.copies}) \ {None}

Written == [c \in Active |-> UNION {Targets(o) : o \in Ops(c)}]
Buffers == UNION {Written[c] : c \in Active}
Writers == [b \in Buffers |-> {c \in Active : b \in Written[c]}]
WriteSites == [b \in Buffers |-> Sites(Writers[b], LAMBDA o : b \in Targets(o))]
Ranges == [b \in Buffers |-> {OpAt(s).range : s \in WriteSites[b]}]

\* The label that operation o expects to read in round r, and that of its write.
\* @type: (Int, $op) => Int;
Expected(r, o) == LabelOf(Step(r, o) - o.lag, o.readVersion, VersionCount)

\* @type: (Int, $op) => Int;
Label(r, o) ==
    IF o.sort = "zeros" THEN Cleared(Expected(r, o))
    ELSE LabelOf(Step(r, o), o.version, VersionCount)

\* @type: ($op) => Bool;
Plain(o) == o.sort \in {"plain", "zeros"}

Lags == UNION {{o.lag : o \in Ops(c)} : c \in Active}
MaxLag == CHOOSE lag \in Lags : \A other \in Lags : other <= lag

\* No read or write is older than this label, so it serves for "never written".
Blank == LabelOf(-MaxLag, 0, VersionCount)

MemoryInit ==
    /\ newest = [b \in Buffers |-> [range \in Ranges[b] |-> Blank]]
    /\ newestPlain = newest

\* Some write that o needs in round r is yet to be issued, in the network, or in a FIFO.
\* @type: (Int, $op) => Bool;
Premature(r, o) ==
    LET b == o.reads
        \* @type: (Int, $op) => Bool;
        Needed(s, w) == Overlap(w.range, o.readRange) /\ Needs(Expected(r, o), Label(s, w))
        \* @type: ($packet) => Bool;
        Due(p) == p.copy.buffer = b /\ Needed(p.round, Origin(p))
    IN  /\ b \in Buffers
        /\ \/ \E s \in WriteSites[b] : Needed(NextRound(s), OpAt(s))
           \/ \E c \in Writers[b] : \E p \in Flying(c) : Due(p)
           \/ \E c \in Owners : \E p \in Queued(c) : Due(p)

\* @type: (Int -> ($range -> Int), Int, $range, Int) => Bool;
HoldsLater(landed, b, range, label) ==
    b \in Buffers /\ \E part \in Ranges[b] : Overlap(part, range) /\ Superseded(label, landed[b][part])

\* @type: (Int, $op) => Bool;
Overwritten(r, o) == HoldsLater(newest, o.reads, o.readRange, Expected(r, o))

\* Whether the write of operation o in round r would land on later data.
\* @type: (Int, Int, $op) => Bool;
Stale(b, r, o) == HoldsLater(IF Plain(o) THEN newest ELSE newestPlain, b, o.range, Label(r, o))

\* @type: (Int, Int, $op) => Bool;
Deposit(b, r, o) ==
    LET \* @type: (Int -> ($range -> Int)) => (Int -> ($range -> Int));
        Raised(landed) ==
            IF b = None THEN landed ELSE [landed EXCEPT ![b][o.range] = Newer(@, Label(r, o))]
    IN  /\ newest' = Raised(newest)
        /\ newestPlain' = IF Plain(o) THEN Raised(newestPlain) ELSE newestPlain
=============================================================================
