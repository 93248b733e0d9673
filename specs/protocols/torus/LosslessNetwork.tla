--------------------------- MODULE LosslessNetwork ---------------------------
(* The network that schedules assume: any packet in flight may arrive next. *)
EXTENDS Network
CONSTANTS Flows, Packets
VARIABLES unsent, flying, received

Init == /\ unsent = [f \in Flows |-> Packets]
        /\ flying = Idle(Flows)
        /\ received = [f \in Flows |-> 0]

Inject(f) == /\ unsent[f] > 0
             /\ unsent' = [unsent EXCEPT ![f] = @ - 1]
             /\ flying' = Injected(flying, {f}, 1)
             /\ UNCHANGED received

Land(f) == /\ flying' = Arrived(flying, f)
           /\ received' = [received EXCEPT ![f] = @ + 1]
           /\ UNCHANGED unsent

Next == (\E f \in Flows : Inject(f)) \/ (\E f \in InFlight(flying) : Land(f))
Spec == Init /\ [][Next]_<<unsent, flying, received>>
=============================================================================
