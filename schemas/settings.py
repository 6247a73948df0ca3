"""How an organisation is run. Every field is a Hydra override, such as `limits.steps=30`."""

from typing import Annotated, Literal

from cronsim import CronSim, CronSimError
from msgspec import Meta

from anima.schemas.base import Value, now
from anima.schemas.durations import Duration

Count = Annotated[int, Meta(ge=1)]
Tokens = Annotated[int, Meta(ge=0)]


class Group(Value, frozen=True, forbid_unknown_fields=True):
    """Settings that belong together."""


class BrokerSettings(Group, frozen=True):
    url: str | None = None  # the address of a broker of your own; none: `up` runs one
    port: int = 0  # the port of the broker that `up` runs; 0 is any free one
    replicas: Count = 1  # copies of each stream, on a cluster of brokers
    inbox_messages: Count = 1_000_000  # messages that may wait on one subject; a full one refuses more
    # messages of one stranger that may wait for one Anima; never more than a quarter of `inbox_messages`
    stranger_messages: Count = 5000
    stranger_bytes: Count = 64_000_000  # the size of those messages together
    log_bytes: int = -1  # the size at which the log is full, and refuses more; -1 is the broker's limit


class RaySettings(Group, frozen=True):
    address: str | None = None  # the address of a Ray cluster of your own; none: `up` runs one
    placed: bool = False  # each actor takes one unit of the Ray resource that is named after its kind


class VectorSettings(Group, frozen=True):
    url: str | None = None  # the address of a Qdrant server; none: Qdrant Edge, in the home
    api_key_env: str | None = None  # the variable that holds the server's key


class TableSettings(Group, frozen=True):
    url: str | None = None  # the address of a PostgreSQL database; none: SQLite, in the home


class EmbedderSettings(Group, frozen=True):
    engine: Literal["onnx", "served"] = "onnx"  # whether it runs on this machine or on a server
    # a hub repository or a folder; if it is served, a LiteLLM name
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    api_base: str | None = None  # the server's address
    api_key_env: str | None = None  # the variable that holds the server's key


class HttpSettings(Group, frozen=True):
    host: str = "127.0.0.1"  # the address that the gateway listens on
    port: int = 0  # its port; 0 is any free one
    token_env: str | None = None  # the variable that holds the organisation's token; none: `up` makes one
    allowed_hosts: tuple[str, ...] = ()  # its names, besides localhost and IP addresses; `*` matches anything
    allowed_origins: tuple[str, ...] = ()  # other sites whose pages may call it, such as `https://chat.example.com`
    body_bytes: Count = 4_000_000  # the largest body of a request
    rate: Count = 100  # requests a second for each token, once its burst is used up
    burst: Count = 1000  # requests that a token may make at once
    trace_url: str | None = None  # where the console links a trace to, with `{trace_id}` in it


class ActorSettings(Group, frozen=True):
    awake: Count = 16  # Animas with a process at one time
    dormant_after: Duration = "5m"  # the time with nothing to run, after which an Anima gives up its process
    drain: Duration = "2s"  # for running turns to finish when `up` is stopped
    frozen_after: Duration = "15s"  # a process that neither answers nor works for this long is ended, and replaced
    inference: Count = 1  # actors that call chat models
    projectors: Count = 1  # actors that keep the projections; each has a share of the Animas
    consolidators: Count = 1  # actors that take Animas through their sleeps
    forgetters: Count = 1  # actors that work out what fades and is forgotten


class InferenceSettings(Group, frozen=True):
    timeout: Duration = "10m"  # the time for one call, thinking included, unless the model has its own
    local_timeout: Duration = "10m"  # the same, for a `local/` model
    retries: Annotated[int, Meta(ge=0)] = 2  # further tries of a call that fails or times out
    concurrency: Count = 64  # calls to one model from one Inference actor
    patience: Duration = "1d"  # how long work with no deadline waits for a model that is down
    notice_after: Duration = "1m"  # the wait for it after which a notice is raised


class Limits(Group, frozen=True):
    chats: Count = 8  # chats that one Anima runs at a time
    tasks: Count = 3  # tasks that one Anima runs at a time, delegations and subtasks included
    inbox: Count = 1  # messages from colleagues that one Anima answers at a time
    background: Count = 1  # heartbeats and cron jobs that one Anima runs at a time
    open_turns: Count = 256  # turns in one lane, those that wait included; then only senders with none there get in
    steps: Count = 16  # model calls in one turn, which then fails
    hops: Count = 8  # steps from one Anima to the next, in all that one piece of work causes
    assignments: Count = 32  # delegations and subtasks that one turn waits for, and messages that it sends
    approvals: Count = 5  # questions and approvals that one stranger's work may have waiting at one Anima
    delegation: Duration = "7d"  # the deadline of delegated work that has no other
    tool_time: Duration = "1m"  # the time after which a command is killed, or an MCP call given up
    tool_output: Count = 64_000  # bytes, after which a tool's output is cut


class MemorySettings(Group, frozen=True):
    primed: float = 0.2  # added to a memory's weight when it is in a prompt, once a day at most
    read: float = 1.0  # added when the Anima reads it
    raised: float = 5.0  # added when a person brings it up again
    raised_similarity: float = 0.8  # the cosine from which a message with half of its words brings it up again
    half_life: Duration = "90d"  # the time in which a weight halves; to change it rebuilds the projections
    wait: Duration = "2s"  # for the index to catch up with the log, before a turn goes on with what there is


class PrimingSettings(Group, frozen=True):
    lessons: Tokens = 600  # tokens for corrections that the Anima was given
    unanswered: Tokens = 400  # tokens for what nobody has answered, on a heartbeat
    profile: Tokens = 500  # tokens for the sender's profile, and untrusted notes about them
    recent: Tokens = 1300  # tokens for the latest episodes outside this thread
    knowledge: Tokens = 1000  # tokens for related facts and procedures
    important: Tokens = 500  # tokens for pointers to important memories
    skills: Tokens = 200  # tokens for the names and descriptions of matching skills
    tasks: Tokens = 500  # tokens for the Anima's other open tasks
    episodes: Tokens = 800  # tokens for related episodes
    outbound: Tokens = 250  # tokens for the last messages sent to colleagues
    notices: Tokens = 250  # tokens for questions that no human has answered yet
    greeting: Tokens = 500  # tokens that the channels share for a greeting
    question: Tokens = 2000  # tokens that they share for a question
    request: Tokens = 3000  # tokens that they share for any other message
    heartbeat_share: float = 0.05  # the part of the window that they share for a heartbeat
    snapshot: Tokens = 600  # tokens for the trusted notes on the sender
    snapshot_writes: Count = 5  # new notes, after which a thread's snapshot is refreshed
    personalisation: Tokens = 1200  # tokens for how to deal with the sender
    cases: Tokens = 400  # tokens for mistakes to avoid
    playbooks: Tokens = 800  # tokens for the playbooks that fit
    history: Tokens = 8000  # tokens for the thread's earlier turns


class LearningSettings(Group, frozen=True):
    turns: Count = 10  # new ones from a person, after which a sleep rebuilds what is inferred about them
    repeats: Count = 3  # of a sequence of tool calls, which make it a procedure
    cases: Count = 3  # cases that are settled and alike, from which a playbook is drafted
    alike: float = 0.7  # the cosine from which two cases are alike
    reflections: Count = 20  # of each kind in one sleep; the rest wait for the next


class SleepSettings(Group, frozen=True):
    concurrency: Count = 4  # jobs in one Consolidator or Forgetter at a time
    daily: str = "0 2 * * *"  # when to sleep, as a cron line in the organisation's zone; an empty one is never due
    weekly: str = "0 3 * * 0"  # when to sleep and also merge
    monthly: str = "0 4 1 * *"  # when to sleep and also forget
    nap_episodes: Count = 200  # episodes from turns since the last sleep, which call for a nap
    nap_quiet: Duration = "2m"  # with no turn, before a nap begins
    episodes: Count = 5000  # replayed in one sleep; the rest wait for the next
    part_tokens: Count = 4000  # of episodes in one prompt
    compared: Count = 10_000  # memories whose near duplicates one sleep looks for
    merges: Count = 100  # groups that one sleep puts to the model
    alike: float = 0.8  # the cosine from which memories are put to the model to be merged
    linked: float = 0.5  # the cosine from which a new memory is linked to an old one
    fade_after: Duration = "90d"  # the time with no use, after which a memory that has had few uses fades
    fade_procedures_after: Duration = "180d"  # the same, for a procedure
    forget_after: Duration = "90d"  # the time with no use, after which a faded memory is forgotten
    important_for: Duration = "365d"  # the time for which an important memory cannot fade
    few_uses: Count = 3  # fewer uses than this are few
    light: float = 0.5  # the weight under which any number of uses is few
    gate_queries: Annotated[int, Meta(ge=0)] = 500  # the last queries, which the gate protects; 0: no gate
    gate_depth: Count = 10  # hits among which the gate counts a memory as found

    def __post_init__(self) -> None:
        for schedule in filter(None, (self.daily, self.weekly, self.monthly)):
            try:
                CronSim(schedule, now())
            except CronSimError as error:
                raise ValueError(f"{schedule} is not a cron line ({error})") from error


class NoticeSettings(Group, frozen=True):
    webhook: str | None = None  # an address that each notice is also posted to
    # the variable that holds the `whsec_` secret that posts are signed with; none: `up` makes one, which `env` shows
    secret_env: str | None = None


class TracingSettings(Group, frozen=True):
    text: bool = False  # whether spans hold what people and Animas said


class Settings(Group, frozen=True):
    home: str = ""
    broker: BrokerSettings = BrokerSettings()
    ray: RaySettings = RaySettings()
    vectors: VectorSettings = VectorSettings()
    tables: TableSettings = TableSettings()
    embedder: EmbedderSettings = EmbedderSettings()
    http: HttpSettings = HttpSettings()
    actors: ActorSettings = ActorSettings()
    inference: InferenceSettings = InferenceSettings()
    limits: Limits = Limits()
    memory: MemorySettings = MemorySettings()
    priming: PrimingSettings = PrimingSettings()
    sleep: SleepSettings = SleepSettings()
    learning: LearningSettings = LearningSettings()
    notices: NoticeSettings = NoticeSettings()
    tracing: TracingSettings = TracingSettings()
