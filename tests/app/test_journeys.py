"""Everyday jobs in a phone-sized browser."""

from playwright.sync_api import expect


def tap(locator, times=1):
    """After a pause, as a person would, and then again 200 ms later at the same spot."""
    page = locator.page
    page.wait_for_timeout(650)
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    for _ in range(times):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(200)


def names(fridge):
    return [item.name for item in fridge.items()]


def test_from_signing_up_to_cooking_a_shelf(make_app, serve, page, photos, fridge):
    address, requested = serve(make_app(shelf=True)), []
    fridge.add("t", ["milk"])
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{address}/household")
    tap(page.get_by_role("button", name="Create your account"))
    page.get_by_label("Name").fill("cook")
    page.get_by_label("Password").fill("open sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Take a photo")).to_have_attribute("capture", "environment")
    page.get_by_label("Choose a photo").set_input_files(photos / "NA/0.png")
    expect(page.get_by_label("Add lime")).not_to_be_checked()
    page.get_by_label("Add lime").check()
    page.get_by_label("Name of lime").fill("tomatoes")
    page.get_by_label("Anything it missed").fill("cucumber, <b>")
    tap(page.get_by_role("button", name="Add the ticked foods"), 2)
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("Already on the list: milk")
    assert names(fridge) == ["milk", "tomatoes", "cucumber", "<b>"]

    page.get_by_role("link", name="Recipes").click()
    tap(page.get_by_label("Favourite: Chopped salad"), 2)
    page.get_by_role("link", name="Favourites").click()
    tap(page.get_by_label("Favourite: Chopped salad"), 2)
    expect(page.get_by_label("Favourite: Chopped salad")).to_have_text("☆")
    assert fridge.favourites() == {}
    page.get_by_role("link", name="Chopped salad").click()
    expect(page.locator("li.have")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    for food in ("tomatoes", "cucumber"):
        page.get_by_label(food).check()
    tap(page.get_by_role("button", name="I cooked this"), 2)
    expect(page.get_by_role("status")).to_contain_text("Used up")
    assert names(fridge) == ["milk", "<b>"]
    tap(page.get_by_role("button", name="Undo", exact=True), 2)
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert len(names(fridge)) == 4
    assert all(url.startswith(address) for url in requested)


def test_a_shelf_is_corrected_by_taps_and_no_edit_is_lost(make_app, serve, page, photos, fridge):
    page.goto(serve(make_app(shelf=True)))
    page.get_by_label("Choose a photo").set_input_files(photos / "NA/0.png")
    expect(page.get_by_label("Add milk")).to_be_checked()
    tap(page.get_by_role("button", name="kiwi"), 2)
    expect(page.get_by_label("Add lime")).to_be_checked()
    page.locator(".whole").dblclick(position={"x": 20, "y": 20})
    expect(page.get_by_label("Add butter")).to_be_checked()
    page.get_by_label("Anything it missed").fill("x" * 61)
    page.keyboard.press("Enter")
    tap(page.get_by_role("button", name="Add the ticked foods"))
    expect(page.get_by_role("alert")).to_contain_text("1 to 60 characters")
    assert names(fridge) == []
    page.get_by_label("Anything it missed").fill("eggs")
    page.keyboard.press("Enter")
    page.wait_for_timeout(700)
    assert names(fridge) == []
    tap(page.get_by_role("button", name="Add the ticked foods"))
    expect(page.get_by_role("status")).to_contain_text("Added")
    assert names(fridge) == ["milk", "kiwi", "butter", "eggs"]


def test_two_taps_change_one_row_and_the_page_stays_where_it_is(make_app, serve, page, fridge):
    fridge.add("t", [f"food {number}" for number in range(30)])
    page.goto(serve(make_app()))
    tap(page.get_by_label("Remove food 25"), 2)
    expect(page.get_by_label("Undo removing food 25")).to_be_in_viewport()
    assert (len(names(fridge)), page.evaluate("scrollY") > 500) == (29, True)
    tap(page.get_by_label("Undo removing food 25"), 2)
    expect(page.get_by_label("Remove food 25")).to_be_visible()
    tap(page.locator("#item-27 summary"))
    page.locator("#date-27").fill("2001-02-03")
    tap(page.locator("#item-27").get_by_role("button", name="Save"))
    expect(page.locator("#item-27")).to_contain_text("past its date")
    assert len(names(fridge)) == 30


def test_one_item_with_the_shared_password(make_app, serve, page, photos, fridge):
    page.goto(serve(make_app(password="open sesame")))
    page.get_by_label("password").fill("open sesame")
    page.keyboard.press("Enter")
    for _ in range(2):  # the same photo can be chosen again
        page.get_by_label("Choose a photo").set_input_files(photos / "NA/0.png")
        expect(page.locator(".guess")).to_have_count(3)
        page.go_back()
    page.go_forward()
    tap(page.get_by_role("button", name="<b>$x^$"), 2)
    expect(page.locator(".items li")).to_have_count(1)
    assert names(fridge) == ["<b>$x^$"]


def test_from_a_pasted_recipe_to_the_shop_and_the_stove(make_app, serve, page, fridge):
    page.goto(serve(make_app()))
    page.get_by_label("Or add by hand").press_sequentially("egs x6, milk 2L")
    page.keyboard.press("Enter")
    tap(page.locator("#item-1 summary"))
    page.locator("#name-1").fill("eggs x6")
    tap(page.locator("#item-1").get_by_role("button", name="Save"))
    expect(page.locator("#item-1")).to_contain_text("about 21 days left")

    page.get_by_role("link", name="Cookbook").click()
    tap(page.get_by_text("Add a recipe"))
    page.get_by_label("Paste it").fill(
        "Flan\nIngredients\n4 eggs\n500 ml milk\nsugar\nMethod\nBake"
    )
    tap(page.get_by_role("button", name="Add", exact=True), 2)
    tap(page.get_by_role("button", name="Shop for what is missing"))
    page.get_by_label("sugar").check()
    tap(page.get_by_role("button", name="Bought"), 2)
    page.get_by_role("link", name="Recipes").click()
    page.get_by_role("link", name="Flan").click()
    expect(page.locator("li.have")).to_have_count(3)
    tap(page.get_by_role("button", name="I cooked this"), 2)
    expect(page.get_by_role("status")).to_contain_text("Left: eggs x2")
    assert names(fridge) == ["eggs x2", "milk 1.5L", "sugar"]
