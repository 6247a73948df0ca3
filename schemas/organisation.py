"""The organisation file."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, field

from anima.schemas.base import Json, Value
from anima.schemas.durations import Duration
from anima.schemas.memory import OPERATOR, Category, Trust
from anima.schemas.subjects import Lane

NAME_PATTERN = r"[a-z0-9][a-z0-9_-]{0,39}"
LONGEST_TEXT = 100_000
LOCAL = "local/"
DEFAULT_MODEL = f"{LOCAL}HuggingFaceTB/SmolLM2-1.7B-Instruct"

Name = Annotated[str, Meta(pattern=f"^{NAME_PATTERN}$")]
Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
Amount = Annotated[float, Meta(ge=0)]
Channel = Literal[
    "snapshot",
    "personalisation",
    "cases",
    "playbooks",
    "history",
    "lessons",
    "unanswered",
    "profile",
    "knowledge",
    "important",
    "skills",
    "episodes",
    "outbound",
    "recent",
]
Privacy = Literal["team", "shared", "per_person"]
Mode = Literal["A", "B", "S", "C", "D", "G"]
ENGINES: dict[Mode, str] = {
    "S": "claude-code",
    "C": "codex",
    "G": "gemini-cli",
    "D": "cursor",
}  # their models' prefixes


class Section(Value, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A part of a file that people write, where an unknown key is a mistake."""


class Price(Section, frozen=True):
    """US dollars for a million tokens."""

    input: Amount  # US dollars for a million tokens of prompt
    output: Amount  # and of reply
    cached_input: Amount | None = None  # of prompt that is read from the vendor's cache; none: as `input`
    cache_write: Amount | None = None  # of prompt that is written to it; none: as `input`
    reasoning: Amount | None = None  # of the reply's thinking; none: as `output`

    @property
    def dearest(self) -> float:
        return max(self.input, self.output, self.cached_input or 0, self.cache_write or 0, self.reasoning or 0)

    def usd(self, prompt: int, reply: int, read: int = 0, written: int = 0, reasoned: int = 0) -> float:
        """The tokens that were read and written are among the prompt's, and those of thinking among the reply's."""
        parts = (
            (prompt - read - written, self.input),
            (read, self.input if self.cached_input is None else self.cached_input),
            (written, self.input if self.cache_write is None else self.cache_write),
            (reply - reasoned, self.output),
            (reasoned, self.output if self.reasoning is None else self.reasoning),
        )
        return sum(tokens * price for tokens, price in parts) / 1e6


class Model(Section, frozen=True):
    # a LiteLLM name, `local/` and a hub repository or a .gguf file, or an engine's, such as `codex/gpt-5.5`
    model: Annotated[str, Meta(min_length=1)]
    api_base: str | None = None  # its server's address; none: the provider's
    # the variable that holds its key, in the environment of `up`; none: the provider's, or with `api_base` no key
    api_key_env: str | None = None
    mode: Mode | None = None  # A: tool calls; B: one constrained action a call; the rest are engines; none: by its name
    # tokens; none: LiteLLM's figure, or else 16,384, and for a local model 4,096
    context_window: Annotated[int, Meta(ge=512)] | None = None
    # of one reply, with its thinking; none: a quarter of the window up to 32,768, raised if a reply is cut short
    max_tokens: Annotated[int, Meta(ge=16)] | None = None
    temperature: Amount | None = None  # none: the server's; left out for a model that refuses it
    timeout: Duration | None = None  # of one call; none: the setting `inference.timeout`, or `local_timeout`
    price: Price | None = None  # none: LiteLLM's figure; a local model is free
    fallback: str | None = None  # the model to try when this one fails
    # sends each request's lane as its `priority`, for vLLM with `--scheduling-policy priority`
    prioritised: bool = False
    parameters: Json = field(default_factory=dict)  # more for each request, such as `reasoning_effort: low`

    def __hash__(self) -> int:
        return hash((self.model, self.api_base))  # a dict has none

    @property
    def flat_parameters(self) -> Json:
        """Vendors' examples put some under `extra_body`, which is their client's word and not the server's."""
        nested = self.parameters.get("extra_body")
        if not isinstance(nested, dict):
            return self.parameters
        return {key: value for key, value in self.parameters.items() if key != "extra_body"} | nested

    @property
    def engine(self) -> Mode | None:
        """Its mode, if an agent program runs it."""
        prefix = self.model.partition("/")[0]
        mode = self.mode or next((mode for mode, its in ENGINES.items() if its == prefix), None)
        return mode if mode in ENGINES else None

    @property
    def local(self) -> str | None:
        """The hub repository or file, if the model runs on this machine."""
        return self.model.removeprefix(LOCAL) if self.model.startswith(LOCAL) else None


class Budget(Section, frozen=True):
    tokens_per_day: Annotated[int, Meta(ge=0)] | None = None  # by the calendar of the organisation's zone
    usd_per_month: Amount | None = None  # every model under it needs a price
    per_stranger: Annotated[float, Meta(ge=0, le=1)] = 0.25  # the part of each that one stranger's work may spend


class Person(Section, frozen=True):
    aliases: tuple[str, ...] = ()  # their other names, in `from`, in imported files and in a chat front end
    trusted: bool = False  # whether they are of the team, whose words are relied on; everyone else is a stranger
    # how much each category of memory counts for them, from 0 to 2, where 1 is neutral
    interests: dict[Category, Annotated[float, Meta(ge=0, le=2)]] = field(default_factory=dict)


class Heartbeat(Section, frozen=True):
    every: Duration = "30m"  # the time between two beats
    checklist: Text = ""  # what to look at; with none, a beat comes only when there is news
    active_hours: str | None = None  # such as `08:00-20:00`, which may cross midnight; none: always


class CronLine(Section, frozen=True):
    schedule: str  # five fields, or six with seconds first
    task: Text  # what it is told at those times


class McpServer(Section, frozen=True):
    command: tuple[str, ...] = ()  # the program and its arguments, for a server on stdio
    env_from: tuple[str, ...] = ()  # the variables that the program is given
    url: str | None = None  # for a server on HTTP
    headers_env: dict[str, str] = field(default_factory=dict)  # each header, and the variable that holds its value
    trusted: bool = False  # whether its output is


class Paths(Section, frozen=True):
    """Files or folders, relative to the organisation file. Everybody's work that may use a tool reaches them."""

    read: tuple[str, ...] = ()  # what may be read and run
    write: tuple[str, ...] = ()  # what may also be changed


class Tools(Section, frozen=True):
    commands: tuple[str, ...] = ()  # the programs that `run_command` may start
    network: bool = False  # whether commands may reach the network
    paths: Paths = Paths()  # what commands and file tools reach beyond the work folder
    confined: bool = True  # false: commands run with all the files and the network of the user who runs `up`
    mcp: dict[Name, McpServer] = field(default_factory=dict)  # servers, by a name of your choice
    approve: tuple[str, ...] = ()  # tools, programs or MCP servers whose every call a human must grant
    for_anyone: tuple[str, ...] = ()  # tools, programs or MCP servers that a stranger's work may use without approval
    without: tuple[str, ...] = ()  # tools that it is not offered, with those of an MCP server as SERVER__TOOL


class Skill(Section, frozen=True):
    name: str
    description: str
    text: Text


class Priming(Section, frozen=True):
    without: tuple[Channel, ...] = ()  # stores and channels that are left out of its prompts


class Playbook(Section, frozen=True):
    steps: Text  # in which `{{method: words}}` stands for the best proven method
    when: str = ""  # the words of a message that call for it; none: always


class Role(Section, frozen=True):
    failure_modes: tuple[str, ...] = ()  # mistakes to avoid, which are primed while no case fits
    playbooks: tuple[Playbook, ...] = ()  # ways to go about a kind of work


class Likeness(Section, frozen=True):
    """What an Anima with `persona_of` says in set words. By default they are in the language of the message."""

    disclosure: Text = ""  # how it says that it is an AI likeness
    help: Text = ""  # what a person in crisis is told
    unremembered: Text = ""  # how it says that it does not remember
    filter: bool = True  # whether what it says of the past must be in the person's own words


class LineChannel(Section, frozen=True):
    """A channel of LINE's Messaging API. It is open when its two variables are set."""

    secret_env: str = "LINE_CHANNEL_SECRET"  # the variable that holds the channel's secret
    token_env: str = "LINE_CHANNEL_ACCESS_TOKEN"  # the one that holds its access token
    api_base: str = "https://api.line.me"  # where replies are sent
    people: tuple[str, ...] = ()  # who may write to it; none: everyone with an alias like `line:U4af4980629`
    cron_to: tuple[str, ...] = ()  # the people who have asked for the results of its cron jobs


class Member(Section, frozen=True):
    """One Anima. Loading the file replaces `identity_file` and the folders under `skills` with what they hold."""

    display_name: str | None = None  # shown beside its name
    identity: Text = ""  # in its own system message, word for word, and in no other's
    identity_file: str | None = None  # in place of `identity`; paths are relative to the organisation file
    role: str | None = None  # which its supervisor, subordinates and peers see
    supervisor: str | None = None  # the one Anima that may delegate to it
    model: str = "main"  # for chat and tasks
    background_model: str | None = None  # for the inbox, heartbeats, cron and sleep; none: its `model`
    # who sees what. `team`: a stranger sees their own things and what is public, and the team sees everything.
    # `per_person`: the trusted are kept apart too. `shared`: all see all. None: `team`, and for a likeness `per_person`
    privacy: Privacy | None = None
    persona_of: str | None = None  # the person as whom it speaks, which makes it a likeness
    likeness: Likeness = Likeness()  # its set phrases, by default in the language of the message
    line: LineChannel = LineChannel()  # its channel on LINE, which is open when the two variables are set
    imports: tuple[str, ...] = ()  # files or folders that `up` and `apply` import, once for each content
    heartbeat: Heartbeat | None = None  # a regular moment to plan; none: it has none
    cron: tuple[CronLine, ...] = ()  # tasks at set times
    budget: Budget = Budget()  # its own
    tools: Tools = field(default_factory=Tools)  # what it may reach outside, and what needs a human
    skills: tuple[str | Skill, ...] = ()  # folders with a `SKILL.md`, or folders of such folders
    priming: Priming = Priming()  # what is put before it in each turn

    def model_for(self, lane: Lane) -> str:
        return self.model if lane in ("chat", "task") else self.background_model or self.model

    @property
    def privacy_in_force(self) -> Privacy:
        return self.privacy or ("team" if self.persona_of is None else "per_person")

    @property
    def private(self) -> bool:
        return self.privacy_in_force == "per_person"


class Organisation(Section, frozen=True):
    name: Name  # `apply` cannot change it
    animas: dict[Name, Member]  # by name; `operator` is reserved
    vision: Text = ""  # in every Anima's system message, word for word
    timezone: str = "UTC"  # of schedules, of budget days and months, and of imported times that have none
    # by a name of your choice; by default `main`, the local one
    models: dict[str, Model] = field(default_factory=lambda: {"main": Model(DEFAULT_MODEL)})
    people: dict[str, Person] = field(default_factory=dict)  # by name; list `operator` to give yourself aliases
    roles: dict[str, Role] = field(default_factory=dict)  # by name, for the Animas with that `role`
    budget: Budget = Budget()  # for all Animas together

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def person(self, sender: str) -> str:
        """The name that a sender is listed under, or else the sender's own."""
        if sender in self.people:
            return sender
        return next((name for name, person in self.people.items() if sender in person.aliases), sender)

    def trust_in(self, person: str) -> Trust:
        listed = self.people.get(person)
        return "trusted" if person == OPERATOR or (listed and listed.trusted) else "untrusted"
