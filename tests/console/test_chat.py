"""Talking to an agent."""

import asyncio

from playwright.async_api import expect

from tests.rig.mock_model import calls, closes, fails, hangs, says, thinks, waits


async def test_a_new_agent_is_made_and_spoken_to_with_the_keyboard_alone(console, world):
    page, keys = console.page, console.page.keyboard
    await console.open("agents")
    await keys.press("Tab")
    await expect(console.button("New agent").first).to_be_focused()
    await keys.press("Enter")
    await expect(page.get_by_label("Type").last).to_be_focused()
    await keys.type("anthropic")
    await keys.press("Tab")
    await keys.type("by-keyboard")
    await keys.press("Enter")
    await expect(page.get_by_text("No messages yet")).to_be_visible()
    for _ in range(8):  # the trail, five tabs, the conversation, and then the message
        await keys.press("Tab")
    await keys.type("One")
    await keys.press("Shift+Enter")
    await keys.type("Two")
    await keys.press("Enter")
    await expect(console.items("assistant")).to_contain_text("OK.")
    assert (await world.existing("by-keyboard").until("UserMessage"))["content"] == "One\nTwo"


async def test_words_appear_as_the_model_writes_and_end_as_one_reply(console, world):
    rest = asyncio.Event()
    reply = [thinks("Be brief."), says("The first half, "), waits(rest), says("and the second.")]
    agent = await world.agent(replies=[reply])
    await console.open(f"agents/{agent.id}")
    await console.say("Go on.")
    await expect(console.page.locator(".partial").last).to_have_text("The first half,")
    rest.set()
    await expect(console.items("assistant").locator(".prose")).to_have_text(
        "The first half, and the second."
    )
    await expect(console.items("assistant")).to_contain_text("Be brief.")
    await expect(console.page.locator(".partial, .queued")).to_have_count(0)
    await expect(console.items("user")).to_have_count(1)


async def test_the_words_of_a_failed_model_call_are_taken_back(console, world):
    failing = asyncio.Event()
    agent = await world.agent(replies=[[says("Wrong"), waits(failing), closes()], [says("Right")]])
    await console.open(f"agents/{agent.id}")
    await console.say("Go on.")
    await expect(console.page.locator(".partial")).to_have_text("Wrong")
    failing.set()
    await expect(console.items("assistant")).to_contain_text("Right")
    await expect(console.page.get_by_role("log")).not_to_contain_text("Wrong")


async def test_a_chat_that_is_opened_in_mid_call_puts_the_result_with_its_call(console, world):
    agent = await world.agent(replies=[[calls("search", {"q": "blue"})], [says("Found.")]])
    world.tool("search").answers("Three blue things")
    call = console.items("assistant").locator("details")
    async with world.tool("search").held():
        await agent.send("Look.")
        await world.tool("search").started()
        await console.open(f"agents/{agent.id}")
        await expect(call).to_contain_text('q: "blue"pending')
        await call.locator("summary").click()
    await expect(call.get_by_text("Three blue things")).to_be_visible()
    await expect(console.items("assistant")).to_have_count(2)


async def test_a_call_runs_once_approved_and_the_approver_sees_every_digit(console, world):
    order = 2**53 + 1
    agent = await world.agent("clerk", [[calls("refund", {"order": order})]])
    await console.open(f"agents/{agent.id}")
    await console.say("Refund it.")
    await expect(console.page.locator(".waiting-call")).to_contain_text(str(order))
    await console.button("Approve").click()
    await world.tool("refund").started()
    await expect(console.page.locator(".waiting-call")).to_have_count(0)


async def test_a_denial_and_a_posted_result_reach_the_model(console, world):
    agent = await world.agent("clerk", [[calls("refund", id="a"), calls("locate", id="b")]])
    await console.open(f"agents/{agent.id}")
    await console.say("Both.")
    await console.button("Deny").click()
    await console.submit("Deny", reason="Too much.")
    await console.button("Post a result").click()
    await console.submit("Post", content="Oslo")
    await agent.until("AgentDone")
    ends = await agent.ends()
    assert ends["a"][0] == "denied" and "Too much." in ends["a"][1]
    assert ends["b"] == ("ok", "Oslo")


async def test_stop_ends_the_turn_and_drops_a_queued_message(console, world):
    agent = await world.agent(replies=[[says("Never ending"), hangs()]])
    await console.open(f"agents/{agent.id}")
    await console.say("Go on.")
    await console.page.get_by_label("While a turn is running").select_option("queue")
    await console.say("And then this.")
    await expect(console.page.locator(".queued")).to_contain_text("And then this.")
    await console.button("Stop").click()
    await expect(console.page.locator(".standing")).to_have_text("stopped")
    await expect(console.page.locator(".partial, .queued")).to_have_count(0)


async def test_editing_and_regenerating_replace_what_followed(console, world):
    agent = await world.agent(replies=[[says("First")], [says("Second")], [says("Third")]])
    await agent.ask("In red.")
    await console.open(f"agents/{agent.id}")
    answers = console.items("assistant").locator(".prose")
    await console.button("Edit").click()
    await console.submit("Send", text="In blue.")
    await expect(answers).to_have_text(["Second"])
    await console.button("Regenerate the answer").click()
    await console.submit("Regenerate")
    await expect(answers).to_have_text(["Third"])
    await expect(console.items("user").locator(".bubble")).to_have_text(["In blue."])
    assert agent.requests[-1].texts("user") == ["In blue."]


async def test_a_failed_turn_says_why(console, world):
    agent = await world.agent(replies=[[fails(401)]])
    await console.open(f"agents/{agent.id}")
    await console.say("Hello.")
    await expect(console.items("failure")).to_contain_text("The model answered 401")


async def test_a_send_whose_answer_was_lost_is_not_stored_twice(console, world):
    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    agent = await world.agent()
    await console.open(f"agents/{agent.id}")
    await console.page.route("**/messages", lose_the_answer, times=1)
    await console.page.get_by_label("Message", exact=True).fill("Once.")
    await console.button("Send").click()
    await expect(console.page.get_by_role("alert")).to_have_text("The service does not answer.")
    await console.say("Once.")
    await agent.ask("Next.")
    assert [each["content"] for each in await agent.events("UserMessage")] == ["Once.", "Next."]


async def test_a_hidden_tab_lets_go_of_its_stream_and_catches_up_when_shown(console, world):
    async def set_hidden(hidden):
        await console.page.evaluate(
            """value => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
            }""",
            hidden,
        )

    agent = await world.agent(replies=[[says("Seen")], [says("Missed")]])
    await console.open(f"agents/{agent.id}")
    await console.say("One.")
    await expect(console.items("assistant")).to_have_count(1)
    async with console.page.expect_event("requestfailed", lambda each: "/stream" in each.url):
        await set_hidden(True)
    await agent.ask("Two.")
    await set_hidden(False)
    await expect(console.page.locator(".prose")).to_have_text(["Seen", "Missed"])


async def test_a_chat_outlives_the_service_and_shows_nothing_twice(private):
    world, console = private
    agent = await world.agent(replies=[[says("One")], [says("Lost"), hangs()], [says("Two")]])
    await console.open(f"agents/{agent.id}")
    await console.say("First.")
    await agent.until("AgentDone")
    await console.say("Second.")
    await expect(console.page.locator(".partial")).to_have_text("Lost")
    await world.deployment.kill()
    await expect(console.page.get_by_text("Reconnecting")).to_be_visible()
    await world.deployment.start()
    await expect(console.page.locator(".prose")).to_have_text(["One", "Two"])
    await expect(console.page.get_by_text("Reconnecting")).to_have_count(0)
