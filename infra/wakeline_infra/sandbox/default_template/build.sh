#!/bin/sh
# Copies the site to dist/, and fails if it links to a local file that does not exist.
set -eu
cd "$(dirname "$0")"

# Prints "LINE TARGET" for each href, src and url() of a file.
links() {
  awk '{
    rest = " " $0
    while (match(tolower(rest), /[ \t](href|src)[ \t]*=[ \t]*("[^"]*|\047[^\047]*|[^ \t>]+)|[ \t:,]url\([^)]*/)) {
      target = substr(rest, RSTART, RLENGTH)
      rest = substr(rest, RSTART + RLENGTH)
      sub(/^[^=(]*[=(][ \t]*["\047]?/, "", target)
      sub(/["\047]?[ \t]*$/, "", target)
      if (target ~ /^([A-Za-z][A-Za-z0-9+.-]*:|\/\/)/) continue
      sub(/[#?].*/, "", target)
      gsub(/%20/, " ", target)
      if (target != "") print NR, target
    }
  }' "$1"
}

broken_links() {
  find dist -type f \( -name '*.html' -o -name '*.css' \) | sort | while IFS= read -r page; do
    links "$page" | while read -r line target; do
      case $target in
        /*) file=dist$target ;;
        *) file=${page%/*}/$target ;;
      esac
      [ -f "$file" ] || [ -f "$file/index.html" ] ||
        printf '%s:%s: broken link: %s does not exist\n' "${page#dist/}" "$line" "$target"
    done
  done
}

fail() {
  printf '%s\nThe build failed.\n' "$1" >&2
  rm -rf dist
  exit 1
}

rm -rf dist
mkdir dist
for entry in *; do
  case $entry in
    dist | build.sh | AGENTS.md) ;;
    *) cp -R "./$entry" dist/ ;;
  esac
done

[ -f dist/index.html ] || fail "index.html does not exist"
broken=$(broken_links)
[ -z "$broken" ] || fail "$broken"
echo "Built $(find dist -type f | wc -l | tr -d ' ') files into dist/."
