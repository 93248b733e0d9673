------------------------------- MODULE Example -------------------------------
(***************************************************************************)
(* A table by way of example. Client 1 sends two packets of positions to   *)
(* client 2, which waits for them, uses them and answers with a force.     *)
(* With Needed = 1 in Example.cfg, TLC finds a premature read.             *)
(***************************************************************************)
EXTENDS MCMachine

CONSTANT Needed

Home == 1
Htis == 2

\* Each of these numbers a buffer and the counter that goes with it.
Positions == 1
Forces == 2

Whole == [first |-> 0, end |-> 1]

Op(kind, blocks) ==
    [kind |-> kind, phase |-> 0, blocks |-> blocks, polls |-> FALSE, count |-> 1,
     reads |-> None, lag |-> 0, readVersion |-> 0, readRange |-> Whole,
     writes |-> None, sort |-> "plain", version |-> 0, range |-> Whole,
     counter |-> None, done |-> None, flag |-> None, test |-> "==", value |-> 0,
     copies |-> {}, ordered |-> FALSE, fence |-> FALSE]

Sends(to, what, n) ==
    [Op("send", "network") EXCEPT
        !.count = n, !.copies = {[to |-> to, buffer |-> what, counter |-> what, flag |-> None]}]
Awaits(what, n) == [Op("wait", "counter") EXCEPT !.counter = what, !.count = n]
Uses(what) == [Op("read", "nothing") EXCEPT !.reads = what]

ExampleProgram ==
    << <<Sends(Htis, Positions, 2), Awaits(Forces, 1), Uses(Forces)>>,
       <<Awaits(Positions, Needed), Uses(Positions), Sends(Home, Forces, 1)>> >>

Zeros == <<0, 0>>
Bytes == <<255, 255>>
NoFlags == <<>>
=============================================================================
