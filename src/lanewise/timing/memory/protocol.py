"""The coherence protocol. MOESI is NMOESI without the loose events, and so without N.

Every coherent cache is also the directory of those above it, and holds whatever they hold. It works on one request for
a line at a time. The rules rely on the messages between two modules keeping their order, and on nothing else: a `put`
needs no answer, as it always arrives before its sender's answer to a probe that crossed it.

States     I invalid, S shared, E exclusive, O owned (dirty and shared), M modified, and N non-coherent: any number of
           caches may hold a line in N and write to it, and their writes are merged. XY holds X and has asked for Y.
Requests   load and store come from a core, or from above as get_s and get_m. loose_load (get_any) and loose_store
           (get_n) are an NMOESI cache's plain loads and stores, which need not see or be seen by others.
Probes     invalidate and downgrade come from below, as do share and give, which pass the line to a peer.
Grants     come from below or from a peer, with the line unless the cache has it.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

CACHE_RULES: Final = """
state          | event                           | above | actions            | next
I              | load                            |       | get_s              | IS
I              | loose_load                      |       | get_any            | IS
I              | store                           |       | get_m              | IM
I              | loose_store                     |       | get_n              | IN
S E O M        | load loose_load                 | read  | serve              |
S              | store                           |       | get_m              | SM
S              | loose_store                     | leave | get_n              | SN
O              | store loose_store               |       | get_m              | OM
E M            | store                           | write | serve              | M
E M            | loose_store                     | join  | serve              | M
N              | loose_load loose_store          | join  | serve              |
N              | load                            | leave | put changes get_s  | IS
N              | store                           | leave | put changes get_m  | IM

IS             | grant_s                         |       |                    | S
IS IM IN       | grant_e                         |       |                    | E
IM IN SM SN OM | grant_m                         |       |                    | M
IS IN SN       | grant_n                         |       |                    | N

E M            | write_back                      |       |                    | M
N              | write_back                      |       |                    |
S E            | evict                           | leave | put                | I
O M N          | evict                           | leave | put changes        | I

I IS IM IN     | invalidate downgrade share give |       | ack                |
S E            | invalidate                      | leave | ack                | I
O M N          | invalidate                      | leave | ack changes        | I
SM             | invalidate                      | leave | ack                | IM
SN             | invalidate                      | leave | ack                | IN
OM             | invalidate                      | leave | ack changes        | IM
E              | downgrade                       | yield | ack                | S
O M            | downgrade                       | yield | ack changes        | S
OM             | downgrade                       | yield | ack changes        | SM
E              | share                           | yield | forward ack        | S
O M            | share                           | yield | forward ack        | O
OM             | share                           | yield | forward ack        |
E O M          | give                            | leave | forward ack        | I
OM             | give                            | leave | forward ack        | IM
"""
"""A rule fires once the caches above have done as its third column demands. `changes` sends dirty data along."""

DIRECTORY_RULES: Final = """
above | S          | E or M     | O          | N          | grant
read  |            | share      | share      | invalidate | grant_s
write | invalidate | give       | give       | invalidate | grant_m
join  | invalidate | invalidate | invalidate |            | grant_n
yield |            | downgrade  | downgrade  | invalidate |
leave | invalidate | invalidate | invalidate | invalidate |
"""
"""The probe that each demand sends to a cache above, by that cache's state, and what the asker is then granted.

Where no peer can take the line, share becomes downgrade and give becomes invalidate. A loose load joins rather than
reads if others are in N. A reader that is alone gets E, if the directory has that much to give.
"""

STATES: Final = ("I", "S", "E", "O", "M", "N", "IS", "IM", "IN", "SM", "SN", "OM")
INVALID: Final = 0
SHARED: Final = 1
EXCLUSIVE: Final = 2
OWNED: Final = 3
MODIFIED: Final = 4
NONCOHERENT: Final = 5

EVENTS: Final = (
    *("load", "store", "loose_load", "loose_store", "invalidate", "downgrade", "share", "give"),
    *("grant_s", "grant_e", "grant_m", "grant_n", "write_back", "evict", "put", "ack", "done"),
)
LOAD: Final = 0
STORE: Final = 1
LOOSE_LOAD: Final = 2
LOOSE_STORE: Final = 3
INVALIDATE: Final = 4
DOWNGRADE: Final = 5
SHARE: Final = 6
GIVE: Final = 7
GRANT_S: Final = 8
GRANT_E: Final = 9
GRANT_M: Final = 10
GRANT_N: Final = 11
WRITE_BACK: Final = 12
EVICT: Final = 13
PUT: Final = 14  # This and the next two only tell the directory what a cache above now holds.
ACK: Final = 15
DONE: Final = 16  # from a cache that a peer has served
NOTHING: Final = -1

DEMANDS: Final = ("read", "write", "join", "yield", "leave")
READING: Final = 0
JOINING: Final = 2

_GETS: Final = ("get_s", "get_m", "get_any", "get_n")


@final
class Rule:
    def __init__(self, state: str, event: str, above: str, actions: list[str], following: str) -> None:
        self.name = f"{state} {event}"
        self.demand: i64 = DEMANDS.index(above) if above else NOTHING
        self.serves = "serve" in actions
        self.forwards = "forward" in actions
        self.report: i64 = PUT if "put" in actions else ACK if "ack" in actions else NOTHING
        self.sends_changes = "changes" in actions
        self.get: i64 = max([NOTHING, *[_GETS.index(action) for action in actions if action in _GETS]])
        self.next: i64 = STATES.index(following or state)
        self.held: i64 = STATES.index((following or state)[0])  # what the cache then has, whatever it waits for


@final
class Protocol:
    def __init__(self, cache_rules: str = CACHE_RULES, directory_rules: str = DIRECTORY_RULES) -> None:
        self.rules = vec[Rule | None]([None] * (len(STATES) << 4))
        for states, events, above, actions, following in _rows(cache_rules):
            for state in states.split():
                for event in events.split():
                    rule = Rule(state, event, above, actions.split(), following)
                    self.rules[STATES.index(state) << 4 | EVENTS.index(event)] = rule
        self._directory = vec[i64]([NOTHING] * (len(DEMANDS) << 3))
        for demand, shared, exclusive, owned, noncoherent, grant in _rows(directory_rules):
            # In the order of STATES, with the grant in the place of I.
            for held, cell in enumerate([grant, shared, exclusive, owned, exclusive, noncoherent]):
                self._directory[DEMANDS.index(demand) << 3 | held] = EVENTS.index(cell) if cell else NOTHING

    def rule(self, state: i64, event: i64) -> Rule:
        rule = self.rules[state << 4 | event]
        if rule is None:
            raise LookupError(f"the protocol has no rule for {EVENTS[event]} in state {STATES[state]}")
        return rule

    def probe(self, demand: i64, held: i64) -> i64:
        return self._directory[demand << 3 | held]

    def grant(self, demand: i64) -> i64:
        return self._directory[demand << 3]


def _rows(table: str) -> list[list[str]]:
    return [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()[1:] if line]
