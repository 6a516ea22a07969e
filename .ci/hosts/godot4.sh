#!/usr/bin/env bash
# Unpacks Godot 4 from Debian's unstable suite into $PARTSORT_GODOT4, with a wrapper called `godot`.
# Nothing is installed: apt gets a state of its own, and Godot runs through its own loader.
set -euo pipefail
folder=$(realpath --canonicalize-missing "${PARTSORT_GODOT4:-$(dirname "$0")/../../.hosts/godot4}")
[ -x "$folder/godot" ] && exit

state=$folder/apt
mkdir -p "$state"/{lists/partial,cache/archives/partial} "$folder/root"
touch "$state/status"
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
echo "deb [signed-by=$keyring] $mirror unstable main" >"$state/sources.list"
apt=(apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State="$state" -o Dir::State::Status="$state/status" -o Dir::Cache="$state/cache"
    -o APT::Update::Post-Invoke::= -o Debug::NoLocking=true)
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends godot
for package in "$state"/cache/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder/root"
done
rm -r "$state"

cat >"$folder/godot.new" <<'WRAPPER'
#!/usr/bin/env bash
root=$(dirname "$(realpath "$0")")/root
libraries=$root/usr/lib/$(uname -m)-linux-gnu
exec "$libraries"/ld-linux*.so.* --library-path "$libraries:$libraries/pulseaudio" \
    "$root/usr/bin/godot" "$@"
WRAPPER
chmod +x "$folder/godot.new"
"$folder/godot.new" --version
mv "$folder/godot.new" "$folder/godot"  # last, so that a fetch that fails is tried again
