"""A Scrapy spider for the benchmark's site. It keeps the chapters in memory and deflates a zip at the end.

Usage: spider.py URL OUT.zip
"""

import sys
import zipfile
from collections.abc import Iterator
from html import escape
from typing import Any

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import Response

pages: dict[int, str] = {}


class Novel(scrapy.Spider):
    name = "novel"

    def parse(self, response: Response, **_: Any) -> Iterator[scrapy.Request]:
        for number, link in enumerate(response.css("main a::attr(href)").getall()):
            yield response.follow(link, self.chapter, cb_kwargs={"number": number})

    def chapter(self, response: Response, number: int) -> None:
        title = escape(response.css("h1::text").get(""))
        lines = (line.strip() for line in response.css("div.words ::text").getall())
        story = "".join(f"<p>{escape(line)}</p>" for line in lines if line)
        pages[number] = f"<html><body><h1>{title}</h1>{story}</body></html>"


def main(url: str, out: str) -> None:
    crawler = CrawlerProcess(
        {
            "CONCURRENT_REQUESTS": 32,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
            "COOKIES_ENABLED": False,
            "DOWNLOAD_DELAY": 0,
            "LOG_LEVEL": "ERROR",
            "TELNETCONSOLE_ENABLED": False,
        }
    )
    crawler.crawl(Novel, start_urls=[url])
    crawler.start()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as book:
        for number, page in sorted(pages.items()):
            book.writestr(f"{number}.xhtml", page)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
