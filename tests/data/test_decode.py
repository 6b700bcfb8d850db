import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from data_tools.images.decode import read_photo
from data_tools.images.find import find_photos, output_stems
from data_tools.support.errors import UnreadableImageError


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_content_decides_the_format(tmp_path, kind):
    image = Image.new("RGB", (32, 16), (200, 40, 40))
    if kind == "HEIF":  # without registering it in Pillow, which our decoder must not need
        pillow_heif.from_pillow(image).save(tmp_path / "a.jpg")
    else:
        image.save(tmp_path / "a.jpg", kind)
    assert read_photo(tmp_path / "a.jpg").getpixel((9, 9)) == pytest.approx((200, 40, 40), abs=6)


def test_hidden_colour_sixteen_bits_and_cmyk(tmp_path):
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)).save(tmp_path / "deep.png")
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save(tmp_path / "cyan.jpg")
    assert read_photo(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)
    assert read_photo(tmp_path / "deep.png").getpixel((0, 0)) == (100, 100, 100)
    assert read_photo(tmp_path / "cyan.jpg").getpixel((0, 0)) == pytest.approx((0, 255, 255), abs=3)


def test_exif_rotation_is_applied(tmp_path):
    stored, exif = Image.new("RGB", (40, 20)), Image.Exif()
    stored.paste("white", (0, 0, 20, 20))
    exif[0x0112] = 6
    stored.save(tmp_path / "a.jpg", exif=exif)
    upright = np.asarray(read_photo(tmp_path / "a.jpg"))
    assert upright.shape == (40, 20, 3)
    assert upright[:15].min() > 240 > 15 > upright[25:].max()


def test_unreadable_files_are_named_with_the_cause(tmp_path):
    Image.effect_noise((200, 200), 60).save(tmp_path / "whole.jpg")
    header = b"IHDR" + struct.pack(">IIBBBBB", 16000, 16000, 8, 2, 0, 0, 0)
    huge = (
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + header
        + struct.pack(">I", zlib.crc32(header))
        + b"\0\0\0\0IDAT"
    )
    cases = {
        "empty": b"",
        "not an image": b"<html>",
        "truncated": (tmp_path / "whole.jpg").read_bytes()[:4000],
        "over 250 megapixels": huge,
    }
    for cause, content in cases.items():
        (tmp_path / "bad.jpg").write_bytes(content)
        with pytest.raises(UnreadableImageError, match=f"bad.jpg: .*{cause}"):
            read_photo(tmp_path / "bad.jpg")


def test_clutter_is_not_a_photo(tmp_path):
    for name in [
        "a/x.JPG",
        "a/._x.jpg",
        "a/Thumbs.db",
        "a/b/.ipynb_checkpoints/y.jpg",
        "__MACOSX/z.jpg",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert list(find_photos(tmp_path)) == [tmp_path / "a/x.JPG"]


def test_stems_never_collide(tmp_path):
    paths = [tmp_path / name for name in ["a.jpg", "x/A.png", "a-2.jpg", "y/a.jpg"]]
    assert output_stems(paths) == ["a", "A-3", "a-2", "a-4"]


def test_real_variants_match_independent_decoders(shared):
    folder = shared / "photo-variants"
    photos = {path: np.asarray(read_photo(path)).astype(int) for path in find_photos(folder)}
    assert len(photos) == 74
    for path in folder.glob("exif_orientation/*.jpg"):
        assert np.abs(photos[path] - photos[path.with_name("Landscape_1.jpg")]).mean() < 6
    for path in set(folder.glob("pngsuite/*.png")) - {folder / "pngsuite/exif2c08.png"}:
        raw = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        values = np.atleast_3d(raw) / np.iinfo(raw.dtype).max
        alpha = values[..., 3:] if values.shape[2] == 4 else 1
        expected = 255 * (values[..., 2::-1] * alpha + 1 - alpha)
        if path.name in ("tbbn0g04.png", "tbwn0g16.png"):  # OpenCV ignores a transparent grey
            expected[raw == raw[0, 0]] = 255
        assert np.abs(photos[path] - expected).max() <= 2, path.name


def test_a_colour_profile_is_applied(tmp_path):
    # sRGB's profile with its red and green primaries exchanged, under another name.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "sGRB".encode("utf-16-be"))
    Image.new("RGB", (4, 4), (200, 60, 30)).save(tmp_path / "a.png", icc_profile=profile)
    assert read_photo(tmp_path / "a.png").getpixel((0, 0)) == pytest.approx((60, 200, 30), abs=2)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(tmp_path, progressive):
    Image.effect_noise((99, 77), 60).convert("RGB").save(
        tmp_path / "a.jpg", progressive=progressive
    )
    whole = (tmp_path / "a.jpg").read_bytes()
    assert read_photo(io.BytesIO(whole[:-2])) == read_photo(io.BytesIO(whole))
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_photo(io.BytesIO(whole[:-60]))


def test_a_huge_photo_is_never_copied_whole(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGBA", (8000, 5000), (9, 9, 9, 128)).save(
        tmp_path / "a.png", exif=exif, compress_level=1
    )
    copies, new = [], Image.Image._new
    monkeypatch.setattr(Image.Image, "_new", lambda a, b: copies.append(b.size) or new(a, b))
    assert read_photo(tmp_path / "a.png", 500).size == (500, 800)
    assert np.prod(copies, axis=1).max() <= 4e6


def test_a_profile_is_judged_by_its_colours_and_not_by_its_name(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile and name, with its red and green primaries exchanged.
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"gXYZ", b"rXYZ").replace(b"----", b"gXYZ")
    for profile, expected in ((srgb, (200, 30, 30)), (swapped, (30, 200, 30))):
        Image.new("RGB", (4, 4), (200, 30, 30)).save(tmp_path / "a.png", icc_profile=profile)
        np.testing.assert_allclose(
            read_photo(tmp_path / "a.png").getpixel((0, 0)), expected, atol=1
        )
