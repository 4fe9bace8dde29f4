set -e
mkdir -p out
sh app.sh > out/greeting
