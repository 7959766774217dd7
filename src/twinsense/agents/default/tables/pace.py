"""How boldly to act and to learn. It follows the errors' size, so has no units of its own."""

import math

from twinsense.agents.default.rewards import LONG_RUN, Rewards
from twinsense.agents.default.tables.policy import TablePolicy
from twinsense.agents.default.tuning import Tuning
from twinsense.jit import State, Unsaved, kernel

COLDEST = 1e-9  # in units; single precision tells no closer scores apart
EXPEDITION = 4096  # steps, whose allowance for exploring can be spent at once
MOST_MIXED = 16  # sensors; more than this make the hidden units no more needed
LEAST_EFFORT, MOST_EFFORT = 1 / 3, 3 / 2  # as the setting `replays` promises


class Pace(State):
    """Running means over new steps, taken before they are learned from, in the policy's units."""

    steps: int = 0
    error: float = 0.0  # |TD error|
    novelty_error: float = 0.0
    doubt: float = 1.0  # about the state
    novelty: float = 0.0  # of the action
    sureness: float = 0.0  # the action's chance, had the policy not been exploring
    stake: float = 0.0  # |reward - what the policy's level expects|
    highest_stake: float = 0.0
    boredom: float = 0.0  # from 0 to 1
    regret: float = 0.0  # what exploring costs a step, once it is bored
    long_stake: float = 0.0
    long_error: float = 0.0
    long_square: float = 0.0  # of the TD error
    spread: float = 0.0  # |reward - mean reward|
    variance: float = 0.0  # of the reward
    clarity: float = 1.0  # below 1 where errors are noise
    evenness: float = 1.0  # below 1 where a few rewards dwarf the rest
    certainty: float = 0.0  # near 1 in a familiar life whose steps turn out as expected
    decay: float = 0.0
    hidden_share: float = 0.0  # the hidden units' change, for each 1 of the tables'
    effort: float = 1.0  # replays, for each one of the setting's
    restless: Unsaved[bool] = True  # whether curiosity returns with boredom
    minds_ruts: Unsaved[bool] = True
    tuning: Unsaved[Tuning]

    def is_sound(self) -> bool:
        least = min(self.steps, self.doubt, self.sureness, self.highest_stake)
        least = min(least, self.clarity, self.evenness)
        return least >= 0 and 0 <= self.certainty <= 1 and 0 <= self.effort <= MOST_EFFORT

    @kernel
    def brace(self, deviation: float) -> None:
        """Take in what may be luck in a new reward, before anything is learned from it.

        A rare large one must not find the steps still large. It is luck unless the errors are
        far smaller than such rewards, which are then explained, or far larger.
        """
        rate = 1 / min(self.steps + 1, LONG_RUN)
        self.spread += rate * (abs(deviation) - self.spread)
        self.variance += rate * (deviation**2 - self.variance)
        square = self.long_square + rate * deviation**2
        if self.variance > 0 and square > 0:
            unexplained = min((square / self.variance) ** 4, self.variance / square)
            evenness = self.tuning.evenness * self.spread**2 / self.variance
            self.evenness = min(evenness, 1.0) ** unexplained

    @kernel
    def record(self, td_error: float, reward: float, doubt: float) -> None:
        self.steps += 1
        lately, long_run = 1 / min(self.steps, self.tuning.lately), 1 / min(self.steps, LONG_RUN)
        self.error += lately * (abs(td_error) - self.error)
        self.doubt += lately * (doubt - self.doubt)
        self.stake += lately * (abs(reward) - self.stake)
        is_steady = self.steps > self.tuning.lately
        self.highest_stake = max(self.stake, self.highest_stake * is_steady)
        self.long_stake += long_run * (abs(reward) - self.long_stake)
        self.long_error += long_run * (abs(td_error) - self.long_error)
        self.long_square += long_run * (td_error**2 - self.long_square)

    @kernel
    def record_choice(self, td_error: float, novelty: float, merit: float, chance: float) -> None:
        """Novelty's TD error, and the action's novelty, advantage and chance for the task."""
        lately = 1 / min(self.steps, self.tuning.lately)
        self.novelty_error += lately * (abs(td_error) - self.novelty_error)
        self.novelty += lately * (novelty - self.novelty)
        self.sureness += lately * (chance - self.sureness)
        self.regret += (max(-merit, 0.0) * self.boredom - self.regret) / EXPEDITION

    @kernel
    def familiarity(self) -> float:
        """From 0 while recent steps have been new, to 1 when they have not."""
        return _dullness(self.doubt / self.tuning.floor)

    @kernel
    def note_boredom(self, shortfall: float) -> None:
        """Life is dull if it is familiar, or in a rut: new, but just as poor as was expected.

        `shortfall` is how far the mean reward lies below the best.
        """
        news = self.doubt
        if self.minds_ruts and shortfall > self.stake and self.highest_stake > 0:
            news = min(news, self.error / self.highest_stake)
        self.boredom = _dullness(news / self.tuning.floor)

    @kernel
    def rescale(self, factor: float) -> None:
        self.error *= factor
        self.stake *= factor
        self.highest_stake *= factor
        self.regret *= factor
        self.long_stake *= factor
        self.long_error *= factor
        self.spread *= factor
        self.variance *= factor**2
        self.long_square *= factor**2

    @kernel
    def set_exploration(self, policy: TablePolicy, rewards: Rewards) -> None:
        """Curiosity starts high, and returns to a sure policy that is bored, while it is cheap.

        It is measured against the rewards' range, which one rare reward sets, and what is at
        stake in a usual step. Until two rewards have differed, any size will do. No reward lies
        beyond a cost in an episode of one step. Dense rewards tell each try's worth at once, so
        on them a policy that stays warm explores enough.
        """
        tuning, dense, crowd = self.tuning, rewards.changing, math.sqrt(policy.heads.count)
        doubt = self.doubt * crowd + dense
        temperature = max(tuning.heat * math.sqrt(doubt) * self.error, COLDEST)
        scale = math.sqrt((rewards.high - rewards.low) / policy.unit * self.highest_stake)
        self.note_boredom((rewards.high - rewards.mean) / policy.unit)
        youth = math.exp(-self.steps / tuning.lately)
        young = youth * tuning.young_curiosity ** (1 - rewards.ending)
        settled = self.restless * self.boredom * (1 - dense) ** 2
        spent = self.regret / (tuning.allowance * self.long_stake + COLDEST)
        lasting = tuning.curiosity * self.sureness * settled / (1 + spent**4)
        curiosity = (scale if scale else 1.0) * (young + lasting)
        # Hope that is too faint to sway a choice is not worth the time that learning it takes.
        policy.curiosity = curiosity * (curiosity * policy.hope(self.doubt) > temperature)
        policy.bonus = policy.hope(1.0) * settled / crowd
        novelty_temperature = tuning.heat * policy.curiosity * self.novelty_error
        policy.beta = 1 / temperature
        policy.exploring_beta = 1 / (temperature + novelty_temperature)

    @kernel
    def set_steps(self, policy: TablePolicy, rewards: Rewards) -> None:
        """Replays go where steps are new or eventful.

        Errors that stay as large as the rewards' own spread are luck. Rewards that change by luck,
        and not with the state, are noise. It takes small steps and lasting scores to average out.

        Pairs say all there is to say of two sensors, and heads gain from shared features.
        """
        model, tuning = policy.model, self.tuning
        familiarity, eventful = self.familiarity(), min(rewards.changing + rewards.ending, 1.0)
        luck = self.long_error / self.long_stake if self.long_error < self.long_stake else 1.0
        noise = (luck * max(eventful - rewards.smoothness, 0.0)) ** 2  # as a part of the variance
        self.clarity = min(math.sqrt(1 - noise * familiarity + tuning.floor), 1.0)
        self.certainty = familiarity * (1 - eventful) * (1 - luck)
        self.decay = tuning.decay * rewards.changing**2 * (1 - noise)
        self.effort = max(MOST_EFFORT * eventful, 1 - familiarity, LEAST_EFFORT)
        mixed = min(max(model.tables.used - 2, 0), MOST_MIXED) * (len(model.hidden.activity) > 0)
        self.hidden_share = tuning.hidden_share * mixed * policy.heads.count


@kernel
def _dullness(news: float) -> float:
    """1 with no news, and a half with as much as the doubt that never goes."""
    return 1 / (1 + news**2)
